"""Turning tokens back into English as a person would type it, and what a bot must not say."""

import re
from collections.abc import Sequence

_NEGATIONS = {"can": "can't", "will": "won't"} | {
    verb: f"{verb}n't"
    for verb in "do does did is are was were have has would could should".split()  # noqa: SIM905
}
_CONTRACTIONS = {
    "am": ("'m", {"i"}),
    "are": ("'re", {"you", "we", "they"}),
    "is": ("'s", {"it", "that", "what", "he", "she", "there"}),
    "will": ("'ll", {"i", "you", "we"}),
    "would": ("'d", {"i"}),
}
_PERFECT = re.compile(r"\b(i|we) have (?=(?:been|never|always|heard|seen|got|lived|tried)\b)")
# In chat these nearly always mean "it is" and "let us".
_MISSING_APOSTROPHE = re.compile(r"(?<!of )\bits\b(?! (?:own|name)\b)|(?:^|(?<=, ))lets\b")
_NOT_A_SUBJECT_AFTER = {"of", "about", "for", "with", "like", "than"}

_ASKS = re.compile(
    r"(?:(?:hi|hello|hey|so|and|well|oh) )*"
    r"(?:(?:how|what) about|(?:how|what|where|who|why|when)(?: \w+){0,3}? (?:do|are|is|did|was)"
    r"|(?:do|are|did|have|can|would) you|and you$|you$)\b"
)
# After these, with no punctuation typed, a new sentence has plainly begun.
_RUN_ON = re.compile(
    r"\b(good|great|well|fine|thanks|ok|okay|cool|nice|asking) "
    r"(?=(?:how (?:are|about)|what about|and) (?:you|yourself)\b)"
)

_NAMES = """
    africa alabama alaska america american arizona asia asian atlanta australia beatles bieber
    boston british california canada canadian chicago china chinese christian christmas colorado
    dallas disney disneyland egypt england english europe european facebook florida ford france
    french georgia german germany google greece greek halloween harry hawaii hollywood honda india
    indian instagram ireland irish italian italy japan japanese kansas kentucky korea korean london
    mcdonalds metallica mexican mexico miami michigan nashville netflix nintendo ohio oregon paris
    pennsylvania portland potter russia russian seattle spain spanish starbucks tennessee texas
    thai thanksgiving toronto toyota twitter utah vegas vermont virginia walmart washington xbox
    youtube monday tuesday wednesday thursday friday saturday sunday january february april june
    july august september october november december i
"""
_CASED = {name: name.capitalize() for name in _NAMES.split()} | {
    initials: initials.upper() for initials in ("tv", "usa", "uk", "nyc", "nba", "nfl", "bmw", "dj")
}
_PHRASES = re.compile(
    r"\b(?:new (?:york|jersey|england|mexico|orleans)|los angeles|las vegas|san (?:diego|francisco)"
    r"|(?:north|south) carolina|united states|star wars|taylor swift|stephen king)\b"
)

# Slurs and obscenities, as whole words.
_OFFENSIVE = re.compile(
    r"\w*(?:fuck|shit(?!ake)|bitch|nigg|whore|asshole|goddam|faggot)\w*|f+u?c?k+(?:ing?)?|wtf|stfu"
    r"|(?:ass|arse|jackass|dumbass|badass|bastard|cunt|cock|dick|dickhead|prick|twat|wanker|slut"
    r"|skank|hoe?|hooker|tit|boob|penis|vagina|dildo|blowjob|cum|douche|douchebag|fag|dyke|homo"
    r"|tranny|retard|spic|chink|gook|kike|coon|negro|jap|paki|wetback|midget|gypsy|redneck)s?"
    r"|asses|puss(?:y|ies)|titties|slutty|retarded|piss\w*|damn\w*|dammit|crap(?:py)?|porn\w*|horny"
    r"|rap(?:e|ed|es|ist)|masturbat\w*|bollocks"
)


def is_offensive(word: str) -> bool:
    return _OFFENSIVE.fullmatch(word) is not None


def detokenise(tokens: Sequence[str]) -> str:
    """
    >>> detokenise("i am a student . and you".split())
    "I'm a student. And you?"
    """
    text = _RUN_ON.sub(r"\1 . ", " ".join(tokens))
    sentences = re.findall(r"([^.!?\s,][^.!?]*)([.!?]?)", text)
    return " ".join(_sentence(words.strip(" ,"), end) for words, end in sentences)


def _sentence(text: str, end: str) -> str:
    if not end:
        end = "?" if _ASKS.match(text.rpartition(", ")[2]) else "."
    text = _PERFECT.sub(r"\1've ", " ".join(_contract(text.split())))
    text = _MISSING_APOSTROPHE.sub(lambda word: f"{word[0][:-1]}'s", text)
    text = _PHRASES.sub(lambda phrase: phrase[0].title(), text)
    text = re.sub(r"\b[a-z]+\b", lambda word: _CASED.get(word[0], word[0]), text)
    text = re.sub(r" (?=,|'s\b)", "", text)
    return text[:1].upper() + text[1:] + end


def _contract(words: list[str]) -> list[str]:
    typed: list[str] = []
    for position, word in enumerate(words):
        before = typed[-1] if typed else ""
        clitic, subjects = _CONTRACTIONS.get(word, ("", set()))
        # "Yes I am" and "some of it is" cannot be shortened.
        ends_clause = words[position + 1 : position + 2] in ([], [","], ["too"], ["i"], ["but"])
        is_object = len(typed) > 1 and typed[-2] in _NOT_A_SUBJECT_AFTER
        if word == "not" and before in _NEGATIONS:
            typed[-1] = _NEGATIONS[before]
        elif before in subjects and not ends_clause and not is_object:
            typed[-1] += clitic
        else:
            typed.append({"aint": "ain't"}.get(word, word))
    return typed
