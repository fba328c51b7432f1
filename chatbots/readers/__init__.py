"""Other people's files as tables of text, with the transcripts that they hold.

`files` decodes a file and recognises its layout, which makes a `Table` of it. `roles` then finds
the bot, the rater and the item. `transcripts` goes on from there to chats that people can rate,
and `analysis.readers` to the ratings of a report.
"""
