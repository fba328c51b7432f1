"""Reading a study's dialogues."""
