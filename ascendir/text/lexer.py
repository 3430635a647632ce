"""A faster front for xdsl's lexer, which reads one character at a time."""

import re

from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Span, Token
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRToken, MLIRTokenKind

from ascendir.text.limits import MAX_NUMBER_LENGTH

_COMMON_TOKEN = re.compile(
    r"""(?:\s|//[^\n]*+)*+
    (?: (?P<PERCENT_IDENT>%(?:[0-9]+|[a-zA-Z$._-][\w$.-]*))
      | (?P<BARE_IDENT>[a-zA-Z_][\w$.]*)
      | (?P<COMMA>,) | (?P<COLON>:) | (?P<EQUAL>=)
      | (?P<L_PAREN>\() | (?P<R_PAREN>\)) | (?P<L_SQUARE>\[) | (?P<R_SQUARE>\])
      | (?P<LESS><) | (?P<GREATER>>)
      | (?P<EXCLAMATION_IDENT>![a-zA-Z$._-][\w$.-]*)
    )""",
    re.ASCII | re.VERBOSE,
)
_KINDS = {number: MLIRTokenKind[name] for name, number in _COMMON_TOKEN.groupindex.items()}


class Lexer(MLIRLexer):
    # xdsl's pattern backtracks for exponential time on a string that is not closed.
    _unescaped_characters_regex = re.compile(r'"(?:[^"\\\n\v\f]|\\(?:["nt\\]|[0-9A-Fa-f]{2}))*+"')

    def lex(self) -> MLIRToken:
        match = _COMMON_TOKEN.match(self.input.content, self.pos)
        if match is None or match.lastindex is None:
            return self._lex_other()
        start, self.pos = match.span(match.lastindex)
        return Token(_KINDS[match.lastindex], Span(start, self.pos, self.input))

    def _lex_other(self) -> MLIRToken:
        token = super().lex()
        if token.kind is MLIRTokenKind.INTEGER_LIT and token.span.len > MAX_NUMBER_LENGTH:
            message = f"this number has more than {MAX_NUMBER_LENGTH} digits: shorten it"
            raise ParseError(token.span, message)
        return token
