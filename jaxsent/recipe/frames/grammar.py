"""Fills frames with real clauses, and labels the result. docs/frames.md gives the notation."""

import collections
import random
import re
from collections.abc import Sequence
from typing import NamedTuple

from jaxsent.recipe.frames import wordings
from jaxsent.recipe.frames.clauses import Clause

# A level runs from 0 to 4. These two stand for a polarity of any strength.
POSITIVE, NEGATIVE = 3.5, 0.5
NEUTRAL = 2.0
# What a frame does to a clause: the level for a positive one and for a negative one.
# A negated negative is only mildly good, as Socher et al. found in the treebank.
EFFECTS = {
    "keeps": (POSITIVE, NEGATIVE),
    "strongly_keeps": (3.8, 0.2),
    "softly_keeps": (2.9, 1.1),
    "flips": (0.75, 2.9),
    "softly_flips": (1.1, 2.75),
    "overturns": (NEGATIVE, POSITIVE),
    "positive": (POSITIVE, POSITIVE),
    "negative": (NEGATIVE, NEGATIVE),
    "neutral": (NEUTRAL, NEUTRAL),
    "asks": (1, 1),  # People label nearly every request in a survey as a complaint.
}
_SIGNS = {"+ ": (1,), "- ": (-1,)}
# The words that agree with a subject, in the singular and in the plural.
_AGREEING = {
    **{"be": ("is", "are"), "was": ("was", "were"), "has": ("has", "have")},
    **{"does": ("does", "do"), "s": ("s", ""), "ies": ("ies", "y")},
    **{"it": ("it", "they"), "them": ("it", "them"), "its": ("its", "their")},
}
_WE = {"am": "are", "was": "were"}
_CHOICE = re.compile(r"\[([^][]*)\]")
_SLOT = re.compile(r"\{(~?)(\w+)\}")
_MARK = re.compile(r"<([\d.]+)(t?):|>")  # It opens a span with its level, t for a term, or ends it.
_CONTRACTIBLE = re.compile(
    r"\b(is|was|are|were|do|does|did|has|have|had|would|could|ca|wi)(?:n|ll|) not\b"
)
_SENTENCE_START = re.compile(r"(^|[.?!]>* )((?:<[\d.]+t?:)*)([a-z])")
_ENDINGS = (".", ".", ".", ".", "!", "", "", "...")
_OPENER_SHARE, _CONTEXT_SHARE = 0.08, 0.1


class Frame(NamedTuple):
    """A wording with slots, its kind, and its key in `EFFECTS`."""

    kind: str
    effect: str
    wording: str


class Labelled(NamedTuple):
    """A range of characters, and its level from 0 to 4."""

    start: int
    end: int
    level: float


class Framed(NamedTuple):
    """A made-up text with its level, and with the levels of its inner phrases and aspect terms."""

    text: str
    level: float
    frame: Frame
    phrases: list[Labelled]
    terms: list[Labelled]


def sign(level: float) -> int:
    """Return the polarity of a level, as -1, 0 or 1."""
    return (level > NEUTRAL) - (level < NEUTRAL)


def frames(name: str, split: str) -> list[Frame]:
    """Return the frames of a file, such as "sentences", that belong to a split."""
    return [
        Frame(kind, effect, wording)
        for kind, effects in wordings.read(name).items()
        for effect, own in effects.items()
        for wording in wordings.part(own, split)
    ]


def chosen(wording: str, rng: random.Random) -> str:
    """Make each of a wording's choices, the innermost first."""
    while _CHOICE.search(wording):
        wording = _CHOICE.sub(lambda choice: rng.choice(choice[1].split("|")), wording)
    return wording


class Grammar:
    """Makes texts from one split's wordings. The same arguments give the same texts.

    Args:
      split: "train", "dev" or "test".
      clauses: what the frames wrap.
      contexts: neutral clauses, to stand before a frame or inside it.
      asides: neutral phrases from real text, to stand inside a frame as often as the listed ones.
    """

    def __init__(
        self,
        split: str,
        clauses: Sequence[Clause],
        contexts: Sequence[str] = (),
        asides: Sequence[str] = (),
    ) -> None:
        self._split, self._rng = split, random.Random(0)
        lists = wordings.read("phrases")
        common = lists["shared"] | {
            name: wordings.part(own, split) for name, own in lists["wordings"].items()
        }
        common["context_clause"] = list(contexts) or ["we were there on a weekday"]
        if asides:
            common["remark"] = common["remark"] + ["{real_aside}"] * len(common["remark"])
            common["real_aside"] = list(asides)
        common["context"] = ["{context_clause}."]
        subjects = (re.fullmatch(r"the ([a-z]+[a-rt-z])", clause.subject) for clause in clauses)
        # Singular nouns, as often as they are subjects.
        common["thing"] = [subject[1] for subject in subjects if subject]
        self._copular = {s: [c for c in clauses if c.sign == s and c.verb] for s in (1, -1)}
        self._fillers: dict[int, dict[str, list[str]]] = {}  # By sign and by slot.
        for sign, slots in (1, lists["positive"]), (-1, lists["negative"]):
            own = {n: wordings.part(w, split) if len(w) > 1 else w for n, w in slots.items()}
            own["X"] = [clause.text for clause in clauses if clause.sign == sign]
            if split == "train":  # Real clauses that are plain enough seldom have these shapes.
                own["X"] += ["{made_clause}"] * (len(own["X"]) // 4)
            own["P"] = [clause.predicate for clause in self._copular[sign]]
            own["A"] = [predicate for predicate in own["P"] if " " not in predicate]
            self._fillers[sign] = common | own

    def sample(self, name: str, count: int) -> list[Framed]:
        """Return `count` texts of each kind in a file, frame by frame."""
        by_kind = collections.defaultdict(list)
        for frame in frames(name, self._split):
            by_kind[frame.kind].append(frame)
        for own in by_kind.values():
            self._rng.shuffle(own)
        return [self.fill(own[i % len(own)]) for own in by_kind.values() for i in range(count)]

    def fill(self, frame: Frame) -> Framed:
        """Fill a frame around a clause of either sign, unless the frame asks for one."""
        rng, wording = self._rng, frame.wording
        sign = rng.choice(_SIGNS.get(wording[:2], (1, -1)))
        level = EFFECTS[frame.effect][sign < 0]
        wording = wording[2:] if wording[:2] in _SIGNS else wording
        wording = wording.replace("<", f"<{level}:")
        if wording.endswith("."):
            body, before = wording[:-1], ""
            if rng.random() < _OPENER_SHARE:
                body, before = re.sub(r"^[A-Z](?=[a-z])", lambda m: m[0].lower(), body), "{opener} "
            elif rng.random() < _CONTEXT_SHARE:
                before = "{context} "
            wording = f"{before}<{level}:{body}>{rng.choice(_ENDINGS)}"
        text, phrases, terms = _unmarked(self._as_typed(self._expanded(wording, sign)))
        return Framed(text, level, frame, phrases, terms)

    def _expanded(self, wording: str, sign: int) -> str:
        """Make every choice and fill every slot, and mark the spans that have a level."""
        rng = self._rng
        clause = rng.choice(self._copular[sign])
        is_plural = clause.verb in ("are", "were")
        fixed = {name: forms[is_plural] for name, forms in _AGREEING.items()}
        fixed |= {"S": clause.subject, "is": clause.verb}
        # The first of these to be asked for is the subject's own, so that the two fit.
        firsts = {"P": clause.predicate}
        if re.search(r"\{(it|them)\}|\{(claim|question)\}", wording):
            firsts["X"] = clause.text

        def expand(text: str, sign: int) -> str:
            text = chosen(text, rng)
            return _SLOT.sub(lambda slot: filler(slot[2], -sign if slot[1] else sign), text)

        def filler(name: str, sign: int) -> str:
            level = EFFECTS["keeps"][sign < 0]
            if name in fixed:
                return fixed[name]
            if name in ("T", "O"):
                return f"<{level if name == 'T' else NEUTRAL}t:{filler('thing', sign)}>"
            if name in firsts and sign == clause.sign:
                text = firsts.pop(name)
            else:
                text = expand(rng.choice(self._fillers[sign][name]), sign)
            if name in ("remark", "context"):
                return f"<{NEUTRAL}:{text}>"
            return f"<{level}:{text}>" if name in ("X", "P", "N") else text

        return expand(wording, sign)

    def _as_typed(self, text: str) -> str:
        """Tidy the joins between slots, contract some negations, and put in the capitals."""

        def contracted(match: re.Match[str]) -> str:
            if self._rng.random() < 0.45:
                return match[0].replace("can not", "cannot")
            return match[1].replace("wi", "wo") + "n't"

        text = re.sub(r"(?:,| -)(>*) ?([,.;:?!]|$)", r"\1\2", " ".join(text.split()))
        text = re.sub(r"\ba (?=(?:<[\d.]+:)*[aeiou])", "an ", text.replace(" ,", ","))
        text = re.sub(r"\b(we (?:<[\d.]+:)?)(am|was)\b", lambda m: m[1] + _WE[m[2]], text)
        text = _CONTRACTIBLE.sub(contracted, text)
        return _SENTENCE_START.sub(lambda m: m[1] + m[2] + m[3].upper(), text)


def _unmarked(marked: str) -> tuple[str, list[Labelled], list[Labelled]]:
    """Take the marks out of a text, and return it with the phrases and the terms that they held."""
    text, done = "", 0
    opened: list[tuple[int, float, bool]] = []
    phrases: list[Labelled] = []
    terms: list[Labelled] = []
    for mark in _MARK.finditer(marked):
        text, done = text + marked[done : mark.start()], mark.end()
        if mark[1]:
            opened.append((len(text), float(mark[1]), bool(mark[2])))
        else:
            start, level, is_term = opened.pop()
            (terms if is_term else phrases).append(Labelled(start, len(text), level))
    return text + marked[done:], phrases, terms
