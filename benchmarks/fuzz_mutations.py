"""Small changes to a kernel's text. Most swap like for like, so that it often still parses."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from random import Random

_TOKEN = re.compile(
    r"""(?P<space>\s+)|(?P<string>"[^"\n]*")|(?P<value>%[\w.$]+)|(?P<symbol>@\w+)
    |(?P<type>\b(?:index|[su]?i\d+|b?f\d+|u?int\d*(?:_t)?|half|float|double|bool|auto|void)\b)
    |(?P<number>\d+(?:\.\d*)?(?:e[-+]?\d+)?)|(?P<op>\b(?:pto|ascendc|aicore|arith|scf)\.[\w.]+)
    |(?P<constant>\b[A-Z][A-Z\d_]*\b)|(?P<callee>\b[A-Z]\w*)|(?P<word>x(?=[\d?a-z])|\w+)
    |(?P<operator>&&|\|\||\+\+|--|[-+*/%&|^=!]=|[+*/%&|^])|(?P<other>::|->|.)""",
    re.VERBOSE,
)
_EDGES = [0, 1, 2, 3, 7, 8, 31, 32, 33, 64, 255, 256, 4096, 65536, 2**31 - 1, 2**32, 2**63 - 1]
_NUMBERS = [*map(str, _EDGES), "0", "0", "-1", "-1", "-64", "?", "0.5", "1e999", str(10**30)]
_TYPES = "i1 i4 i8 i16 i32 i64 i128 i0 ui8 ui32 si32 index f16 bf16 f32 f64 f80 none".split()
_NOT_UTF8 = "\udcd6\udce9"
_CHARACTERS = "(){}[]<>,:;=\"'\\#%@!?*&.~\0\r\t\ufeff\u4e2d\uff1b\u00b2"
_NOISE = [*_CHARACTERS, "/*", "//", "...", "::", *_NOT_UTF8]

_Tokens = list[tuple[str, str]]


def _tokens(text: str) -> _Tokens:
    return [(match.lastgroup or "", match[0]) for match in _TOKEN.finditer(text)]


class Mutator:
    """It borrows words and lines from all the texts of one language."""

    def __init__(self, texts: Iterable[str]) -> None:
        words: defaultdict[str, set[str]] = defaultdict(set)
        followers: defaultdict[str, set[str]] = defaultdict(set)
        lines: set[str] = set()
        for text in texts:
            lines.update(text.splitlines())
            before = ""
            for kind, word in _tokens(text):
                words[kind].add(word)
                if word[0].isalnum():
                    followers[before].add(word)
                    before = word
        self._words = {kind: sorted(each) for kind, each in words.items()}
        self._followers = {word: sorted(each) for word, each in followers.items()}
        self._lines = sorted(lines)

    def mutate(self, text: str, random: Random) -> str:
        changes: dict[Callable[[str, Random], str], int] = {
            self._swap_token: 10,
            self._swap_everywhere: 6,
            self._change_list: 2,
            self._change_statement: 4,
            self._damage: 2,
        }
        count = random.choice((1, 1, 1, 2, 2, 3))
        for change in random.choices(list(changes), list(changes.values()), k=count):
            text = change(text, random) if text.strip() else text
        return text

    def _choose(self, tokens: _Tokens, random: Random) -> tuple[int, str]:
        """A token, and another that might stand in its place."""
        kinds = sorted({kind for kind, _ in tokens} - {"space", "other"}) or ["other"]
        kind = random.choice([*kinds, *(k for k in kinds if k in ("number", "value", "word"))])
        places = [index for index, token in enumerate(tokens) if token[0] == kind]
        index, chance = random.choice(places), random.random()
        if kind == "number" and chance < 0.8:
            return index, random.choice(_NUMBERS)
        if kind == "type" and chance < 0.3:
            return index, random.choice(_TYPES)
        if kind in ("value", "symbol") or chance > 0.65:
            return index, tokens[random.choice(places)][1]
        before = next((word for _, word in reversed(tokens[:index]) if word[0].isalnum()), "")
        likely = self._followers.get(before) if kind != "operator" and chance > 0.3 else None
        return index, random.choice(likely or self._words.get(kind) or _NOISE)

    def _swap_token(self, text: str, random: Random) -> str:
        tokens = _tokens(text)
        place, new = self._choose(tokens, random)
        return "".join(new if index == place else word for index, (_, word) in enumerate(tokens))

    def _swap_everywhere(self, text: str, random: Random) -> str:
        """A type or a size that changes at all its uses passes the type checks."""
        tokens = _tokens(text)
        place, new = self._choose(tokens, random)
        return "".join(new if token == tokens[place] else token[1] for token in tokens)

    def _change_list(self, text: str, random: Random) -> str:
        """Empties brackets, or drops or repeats one of their items."""
        lists = list(re.finditer(r"(?<=[(\[{<])[^()\[\]{}<>]+(?=[)\]}>])", text))
        if not lists:
            return text
        chosen = random.choice(lists)
        items = chosen[0].split(",")
        index = random.randrange(len(items))
        items[index : index + 1] = [items[index]] * random.choice((0, 0, 2))
        changed = "" if random.random() < 0.2 else ",".join(items)
        return text[: chosen.start()] + changed + text[chosen.end() :]

    def _change_statement(self, text: str, random: Random) -> str:
        """Drops, repeats, moves or borrows one."""
        statements = [each for each in re.split(r"(?<=[;\n])", text) if each.strip()]
        source, target = (random.randrange(len(statements)) for _ in range(2))
        match random.randrange(4):
            case 0:
                del statements[source]
            case 1:
                statements.insert(target, statements[source])
            case 2:
                statements.insert(target, statements.pop(source))
            case _:
                statements.insert(target, random.choice(self._lines) + "\n")
        return "".join(statements)

    def _damage(self, text: str, random: Random) -> str:
        words = [word for _, word in _tokens(text)]
        index = random.randrange(len(words))
        match random.randrange(6):
            case 0:
                del words[index:]
            case 1 | 2:
                del words[index : index + random.randint(1, 3)]
            case 3:
                words[index] *= random.choice((2, 40, 5000))
            case _:
                words.insert(index, random.choice(_NOISE))
        return "".join(words)
