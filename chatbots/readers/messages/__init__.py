"""A log's messages as turns with steps.

`finding` finds the list of messages in a record. `parsing` reads each message as events, with
the small reader of each API's parts from `parts`. `events` then puts calls and results together.
"""
