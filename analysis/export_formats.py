"""What each format of `export` holds. The server shows these without loading the writers."""

DESCRIPTIONS = {
    "jsonl": "Everything, as records that `report` reads",
    "csv": "Dialogues, messages, answers and any steps, marks and votes, for a spreadsheet",
    "parlai": "The analysed dialogues, as ParlAI Conversations",
    "preferences": "Votes and rewrites, as preference pairs for training with TRL",
    "sound-pairs": "Questions and answers judged sound; a chat's last answer needs a label",
}
