"""The words beside a number that say what it is, in English and Korean."""

import re

_REACH = 48
# Little may stand between a cue and its number: "the phone costs 1250000" has no cue.
_NAMES = r"""(?:[ "'\\:=#*_(|\[-]{0,6}+(?:numbers?|num|no\.?|id|code|is|was|번호|[는은가이도]))"""
_NAMING = _NAMES + r"""{0,3}[ "'\\:=#*_(|\[-]{0,8}+\Z"""
# A cue that hides a number may be looser than one that spares it: "charge the order to 4111…".
_LEADING = (
    rf"(?:{_NAMES}| (?:are|me|us|him|her|them|at|on|to|back)|[를을]){{0,4}}"
    r"""[\s"'\\:=#*.,(|\[-]{0,8}+\Z"""
)


class Cue:
    def __init__(self, english: str, korean: str, between: str) -> None:
        self._pattern = re.compile(rf"(?:(?<![a-z])(?:{english})|{korean}){between}")

    def precedes(self, text: str, position: int) -> bool:
        return self._pattern.search(text[max(0, position - _REACH) : position].lower()) is not None


PHONE = Cue(
    "(?:tele|cell|mobile|home|work)?phones?|tel|mobile|cell|fax|hp|whatsapp|sms|dial"
    "|(?:call|contact|reach|text(?= ))(?![ _]?id)|my number",
    "전화|연락처|폰|팩스|[내제] ?번호",
    _LEADING,
)
CARD = Cue("(?:credit|debit|master)?card|visa|amex|cc|pan", "카드", _LEADING)
RESIDENT = Cue("rrn|resident(?:[ _]registration)?", "주민 ?(?:등록)?|외국인 ?등록|민번", _LEADING)
REFERENCE = Cue(
    "order|invoice|tracking|ticket|booking|reservation|confirmation|transaction|receipt|shipment"
    "|case|serial|sku|isbn|imei|ean|barcode|part|model|item|product|policy|ref|reference|coupon",
    "주문|송장|바코드|(?:예약|접수|거래|승인|결제|상품|제품|모델|일련|배송|쿠폰) ?(?:번호|코드)",
    _NAMING,
)
IDENTIFIER = Cue(
    "(?:uu|user|customer|account|trace|request|session|message|chunk|doc)?id|timestamp",
    "아이디",
    _NAMING,
)

CALL_FOLLOWS = re.compile(" ?번?(?:으?로|에) ?(?:전화|연락|문자)")
