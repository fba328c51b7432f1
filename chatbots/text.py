"""Words and questions in any script, and the tokeniser of the English networks."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

SHORT_TEXT = 300  # Characters.

_APOSTROPHES = str.maketrans("’‘`´", "''''")
# Corpora split contractions in several ways: "don ' t", "don 't", "do n't".
_SPLIT_CLITIC = re.compile(r"(?<=\w) ?' ?(s|m|t|re|ve|ll|d)\b")
_LOST_APOSTROPHE = re.compile(
    r"\b(i(?= (?:m|ve|ll|d)\b)|(?:don|didn|doesn|isn|can|haven|won)(?= t\b)"
    r"|(?:it|that|what)(?= s\b)|you(?= re\b)) "
)
_TOKEN = re.compile(r"[^\W_]+(?:'[^\W_]+)*|[.,!?]")

_CLITICS = {"n't": "not", "'m": "am", "'re": "are", "'ve": "have", "'ll": "will", "'d": "would"}
_TAKES_IS = {"it", "that", "what", "he", "she", "there", "here", "who", "how", "where"}
_NEGATED = ["do", "does", "did", "is", "are", "was", "were", "have", "has", "would", "could"]
_IRREGULAR = {
    "can't": "can not",
    "cant": "can not",
    "cannot": "can not",
    "won't": "will not",
    "wont": "will not",
    "ain't": "aint",
    "let's": "lets",
    "im": "i am",
    "ive": "i have",
    "youre": "you are",
    "theyre": "they are",
    "thats": "that is",
    "whats": "what is",
    "hows": "how is",
    "theres": "there is",
    "hes": "he is",
    "shes": "she is",
} | {f"{verb}nt": f"{verb} not" for verb in _NEGATED}

# The full-width, small, Arabic, Armenian and Ethiopic marks, and Spanish's opening one.
QUESTION_MARKS = frozenset("?？﹖؟՞፧¿")

# Scripts that put no spaces between words.
_HAN = "\u3005-\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_HIRAGANA = "\u3041-\u309f"
_KATAKANA = "\u30a1-\u30fa\u30fc-\u30ff\uff66-\uff9f"
_THAI_LAO_BURMESE_KHMER = "\u0e01-\u0eff\u1000-\u1049\u1780-\u17d3"
_UNSPACED = _HAN + _HIRAGANA + _KATAKANA + _THAI_LAO_BURMESE_KHMER
_UNSPACED_CHARACTER = re.compile(f"([{_UNSPACED}])")
_UNSPACED_WORD = re.compile(
    f"([{_HAN}]{{1,2}}|[{_HIRAGANA}]{{1,3}}ー*|[{_KATAKANA}]{{1,8}}"
    f"|[{_THAI_LAO_BURMESE_KHMER}]{{1,4}})"
)


def split_words(text: str) -> list[str]:
    """The words of a text, for counting. Where spaces separate them, this is `text.split()`.

    Finding the true words of a script without spaces takes a dictionary, so such text is cut at
    each change of script and into pieces of a typical word's length. The count is an estimate.

    >>> split_words("今日はTokyoでラーメンを食べた。")
    ['今日', 'は', 'Tokyo', 'で', 'ラーメン', 'を', '食', 'べた']
    """
    if not _UNSPACED_CHARACTER.search(text):
        return text.split()
    words = []
    for chunk in text.split():
        pieces = _UNSPACED_WORD.split(chunk)
        words += [p for p in pieces if any(map(str.isalnum, p))] if pieces[1:] else pieces
    return words


def count_words(text: str) -> int:
    return len(split_words(text))


def is_question(text: str) -> bool:
    """Whether the text has a question mark of any script."""
    return not QUESTION_MARKS.isdisjoint(text)


def comparable_units(text: str) -> list[str]:
    """The words of a text without case or punctuation, for finding one text in another.

    In a script without spaces each character is a unit, so that a copy is found wherever it starts.
    """
    folded = unicodedata.normalize("NFKC", text).casefold()
    kept = "".join(character if _is_in_a_word(character) else " " for character in folded)
    return _UNSPACED_CHARACTER.sub(r" \1 ", kept).split()


def count_units_as_words(units: Iterable[str]) -> int:
    """How many words some of a text's `comparable_units` amount to."""
    return count_words("".join(u if _UNSPACED_CHARACTER.match(u) else f" {u} " for u in units))


def _is_in_a_word(character: str) -> bool:
    # Many scripts write vowels as combining marks. The marks past U+2000 belong to emoji.
    is_vowel_sign = unicodedata.category(character).startswith("M") and character < "\u2000"
    return character.isalnum() or character == "_" or is_vowel_sign


def plain_words(text: str) -> list[str]:
    """Lower-case words of any script, without punctuation and with contractions spelled out."""
    if _UNSPACED_CHARACTER.search(text):
        text = " ".join(split_words(text))
    return [word for word in tokenise(text) if word not in ".,!?"]


def tokenise(text: str) -> list[str]:
    """Lower-case words and . , ! ? with contractions spelled out, as most of PersonaChat is."""
    return list((_tokenise_short if len(text) < SHORT_TEXT else _tokenise)(text))


def _tokenise(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text.translate(_APOSTROPHES)).lower()
    text = " ".join(text.split()).replace(" n't", "n't")
    text = _LOST_APOSTROPHE.sub(r"\1'", _SPLIT_CLITIC.sub(r"'\1", text))
    tokens: list[str] = []
    for token in _TOKEN.findall(text):
        if token.isalnum() or tokens[-1:] != [token]:  # "!!!" counts once
            tokens += _expand(token)
    return tokens


# Scoring reads each message and fact several times.
_tokenise_short = lru_cache(maxsize=20_000)(_tokenise)


def _expand(word: str) -> list[str]:
    if word in _IRREGULAR:
        return _IRREGULAR[word].split()
    if "'" not in word:
        return [word]
    if word.endswith("'s"):
        return [word[:-2], "is" if word[:-2] in _TAKES_IS else "'s"]
    for clitic, full in _CLITICS.items():
        if word.endswith(clitic) and word != clitic:
            return [word.removesuffix(clitic), full]
    return [word]
