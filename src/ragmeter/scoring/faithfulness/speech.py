"""What an answer says besides its claims: courtesies, refusals and pointers to its sources."""

import re

from ragmeter.scoring.faithfulness.acts import Act, act_of


def _pattern(*alternatives: str) -> re.Pattern[str]:
    return re.compile("|".join(alternatives), re.IGNORECASE)


_SOURCE = (
    r"(?:passages?|documents?|documentation|docs|contexts?|sources?|texts?|articles?|excerpts?"
    r"|knowledge base|(?:search )?results|materials?|information|data|records|faq)"
)
_GIVEN = r"(?:provided|given|available|retrieved|supplied|above|attached|structured)"
_NUMBERS = r"(?: ?#?\d{1,2}(?:(?:,|,? and| &|-) ?(?:passage )?\d{1,2}){0,5})"
_THE_SOURCE = (
    r"(?:(?:the|these|this|our|my|your|both|all) )?"
    rf"(?:{_GIVEN} ){{0,2}}{_SOURCE}{_NUMBERS}?(?: {_GIVEN})?"
)
_THE_POLICY = (
    r"(?:the|our) (?:[\w'-]+ ){0,2}"
    r"(?:policy|guide|guidelines|manual|handbook|rules|terms|table|article|page|faq|documentation)"
)
_NOT = r"(?:\bnot|n't|\bcannot|\bnever|\bunable to)"
_ADVERB = r"(?: (?:\w+ly|really|yet|quite|seem to|appear to|able to|be able to)){0,2}"

# The usual refusals, which unlike the classifier hold in a sentence of any length.
_REFUSAL = _pattern(
    rf"\b(?:I|we)(?:'m|'re| am| are| was| were)?(?: \w+)? ?{_NOT}{_ADVERB} "
    r"(?:find|locate|know|answer"
    r"|determine|confirm|verify|tell|say|see(?! your)|sure|certain|aware|help (?:you )?with th"
    r"|assist"
    r"|comment)",
    rf"\bI(?:'m| am| was)?(?: \w+)? ?{_NOT}{_ADVERB} "
    r"(?:have|help|provide|give|share|access|offer|do)\b",
    rf"\bwe \w+ ?{_NOT}{_ADVERB} have (?:\w+ ){{0,3}}(?:information|details|data|answer)"
    r"(?=\W*$|,| (?:on|about|regarding|for|to|in|available|here|at|that)\b)",
    rf"\b(?:{_SOURCE}|^they|none of|nothing (?:in|here))\b[^,;]{{0,40}}?{_NOT}{_ADVERB} "
    r"(?:mention|say"
    r"|specify|state|address|discuss|explain|describe|indicate|answer|tell|talk|(?:contain|include"
    r"|provide|give|offer|have) (?:\w+ ){0,3}(?:information|details?|answer|instructions"
    r"|anything))",
    rf"^{_THE_SOURCE}(?: (?:I|you|that I) \w+(?: access to)?)? \w+ ?{_NOT}{_ADVERB} "
    r"(?:contain|include|provide|cover|list|give|show|have|enough|sufficient)",
    rf"\b(?:nothing|none) (?:\w+ ){{0,4}}(?:in|of) {_THE_SOURCE}\b",
    rf"{_NOT}{_ADVERB}(?: be| something)? "
    r"(?:mentioned|specified|stated|covered|found|provided|included"
    rf"|addressed|available|listed|described|given|clear|determined|answered)? ?(?:anywhere )?"
    rf"(?:in|by|from) (?:any of )?(?={_GIVEN}|the|my|our){_THE_SOURCE}(?![\w ]{{2}}\w)",
    rf"\bno (?:\w+ ){{0,2}}(?:information|mention|article|idea|clue|details|answer|{_SOURCE} "
    r"(?:were "
    r"|was )?found)\b",
    r"\b(?:not|n't) (?:have )?enough (?:information|context|detail|data)|\binsufficient "
    r"(?:info|context)",
    r"\b(?:unable|impossible|not possible|difficult|hard) (?:for me )?to "
    r"(?:answer|say|determine|tell)",
    r"\b(?:outside|beyond) (?:of )?(?:my|what I|the scope of (?:my|the|what))|\bI'm unsure"
    r"|\bis silent on|\b(?:says?|contains?|mentions?) nothing (?:about|on)",
    rf"(?:not |un)clear from {_THE_POLICY}",
    r"\b(?:question|that|this) can(?:not|'t) be (?:answered|determined)",
    r"我不知道|无法回答|没有相关信息|わかりません|分かりません",
)
# Quick tests, which most sentences fail, before the long patterns.
_REFUSAL_SIGN = re.compile(
    r"n't|no[ t]|none|never|unable|unsure|unclear|insufficient|silent|impossible|difficult|hard "
    r"|outside"
    r"|beyond|[不无没ま]"
)
_ASIDE = _pattern(
    r"^(?:please )?(?:let (?:me|us) know|(?:feel free|(?:don't|do not) hesitate) to "
    r"(?:ask|reach out|contact us|get in touch)) if (?:you (?:have|need|would)|there)\b\D*$",
    r"^(?:if|should) you (?:have|need) (?:any )?(?:\w+ ){0,2}"
    r"(?:questions|help|assistance)\b[^,\d]*, "
    r"(?:please |just )?(?:feel free|don't hesitate|do not hesitate|let me know|I)\b\D*$",
    r"^(?:for (?:more|further|additional) (?:details|information|help|assistance)"
    r"|if (?:the|this) (?:problem|issue) (?:persists|continues)), (?:please |you can )?"
    r"(?:contact|reach out|refer|see|visit|check)\b[^\d@/,]{0,40}$",
    r"^(?:더 )?(?:자세한|기타|추가) (?:내용|사항|문의)[가-힣 ]{0,20}(?:문의|참고|확인|이용)"
    r"(?:해 ?주|하시| 바랍| 부탁)\D*$",
    r"^here(?:'s| is| are) (?:\w+ ){0,4}(?:summary|overview|answer|what I|steps|how)\b[^:]*:?$",
    r"^(?:sources?|references?|citations?|confidence|출처|참고 ?(?:문서|자료)) ?:|^[\[(]출처",
)
_OPENER = _pattern(
    r"^(?:(?:hi|hello|hey)(?: there| \w+)?|sure(?: thing)?|certainly|of course|absolutely|okay"
    r"|ok|well"
    r"|(?:I'm |I am )?(?:sorry|afraid)|I apologi[sz]e|unfortunately|(?:great|good) "
    r"(?:question|news)|thanks?"
    r"(?: you)?(?: for [^,]{1,30})?|yes|no|however|therefore|additionally|also|overall|finally"
    r"|furthermore"
    r"|moreover|in (?:summary|conclusion|addition|short)|note|(?:short )?answer|summary|tl;dr"
    r"|but|안녕하세요|고객님|네|예|아니[요오]"
    r"|죄송합니다만?|답변)(?:[,:!]| [-–—]) *(?:but |and )?",
    r"^안녕하세요,? 고객님\W+|^고객님\W*$",
    r"^(?:죄송하지만|아쉽게도|안타깝게도|아쉽지만|참고로|확인 결과|또한|따라서|하지만|그리고"
    r"|다만),? "
    r"|^I'm afraid ",
    r"^(?:please note|note|keep in mind|it(?:'s| is) (?:important to note|worth noting)"
    r"|please be (?:advised|aware)|(?:I|we)(?:'m|'re| am| are)? (?:\w+ to|can) (?:confirm"
    r"|inform you|tell you|let you know|say)) that ",
)
_ATTRIBUTIONS = (
    r" ?[(\[](?:(?:see|from|as \w+ in|source:|according to) )?(?:passages?|sources?|doc"
    r"(?:ument)?s?|context|chunk"
    rf"|ref|출처|문서|자료)(?:[ _-]?{_NUMBERS}(?:[,;] (?:steps?|points?|pages?|pp?\."
    r"|section|source|doc(?:ument)?|문서) ?[\d-]{1,7}){0,5}|:[^()\[\]]{1,80})[)\]]",
    r" ?[(\[](?:see |[\w-]{1,60}\.(?:pdf|md|docx?|html?|txt)\b)[^()\[\]]{0,60}[)\]]",
    rf"^(?:according to|based on|as per|per|as (?:\w+ed|shown) in) {_THE_POLICY}, ",
    rf"^{_THE_POLICY} (?:\w+ly )?(?:states?|says?|specifies)(?: that|,|:) ",
    r" \(\d\)(?=\.?$)| ?\[(?![A-Z_]+_[0-9a-f]{8}\])[^\[\]]{1,40}\](?=[.,]?(?: ?\[|$))",
    r"(?:, )?\b(?:based (?:solely |only )?on|according to|as per|as (?:\w+ed|shown|seen) in) "
    r"(?:the information "
    rf"(?:provided |given )?in )?{_THE_SOURCE}(?: (?:I have|you provided))?(?:,|(?=[.:;]|$)"
    r"|(?<=\d))",
    rf"^{_THE_SOURCE} (?:also )?(?:states?|says?|mentions?|notes?|explains?|indicates?"
    r"|suggests?)(?: that|,|:) ",
    rf" ?\b(?:in|from) passages?{_NUMBERS}|\bpassages?{_NUMBERS}",
    r" ?\([^()]{1,30} 참[조고]\)|^(?:제공된 )?(?:문서|자료)에(?:는|서는) ",
    r"^(?:\S+ ){0,2}(?:정책|규정|약관|안내|지침|매뉴얼)에 (?:따르면|의하면),? ",
    r"(?:(?:제공된|주어진|검색된|해당|위) )?(?:문서|자료|정보|문맥|본문|규정|약관) ?\d?"
    r"(?:에 (?:따르면|의하면)|[을를] (?:보면|바탕으로)),? ",
)
# The lookahead spares most places in a sentence the trial of every alternative.
_ATTRIBUTION = _pattern(
    r"(?:^|(?=[ ,(\[abfip가-힣])(?=,? ?(?:[(\[가-힣]|based|according|as |(?:in |from )?passage)))"
    rf"(?:{'|'.join(_ATTRIBUTIONS)})"
)
_ATTRIBUTION_SIGN = re.compile(
    r"[(\[]|passage|based|according|as [pnmsdo]|^per |따르면|의하면|보면|바탕|에는 |에서는 "
    r"|s that |s[,:] "
)
_ADVICE = (
    r"(?:^|, |\b(?:please|kindly|you (?:can|could|may|might|should|will)|recommend|suggest|advise"
    r"|to|is|be|try|or|and|if you) )(?:(?:\w+ly|also|you|that you|always) )?"
)
_REFERRAL = _pattern(
    rf"{_ADVICE}(?:consult|check|visit|refer|ask|try|rephras|provid|look|search|see)"
    r"(?:e|r?ing)?(?![\w-])",
    rf"^(?:{_THE_SOURCE}|they|it) (?:\w+ )?(?:only|mainly|focus|just|about|discuss|describ)"
    r"|\bI (?:can )?only|^as an AI\b",
    r"확인(?:해|하시| 부탁| 바랍)|참고해|참고하시|질문해|만 (?:다루|나와|포함|안내)",
)
_CONTACT = _pattern(
    rf"{_ADVICE}(?:(?:contact|reach|call|phon|ring|e-?mail|writ|speak|talk)(?:e|ing)?\b"
    r"|get(?:ting)? in touch|giv\w+ \w+ a call)",
    r"\b(?:can|will|would|may|should|'ll)(?: be able to| be happy to)? (?:help|assist|advise)"
    r"(?: you)?(?: further| with (?:this|that|it|your)\b.*)?\W*$"
    r"|\bcan be (?:reached|contacted)",
    r"(?:문의|연락|전화|상담)(?:해|하[시여세면]|[를을]? (?:주|바랍|부탁|받|통해|이용))",
)
_CONTRAST = re.compile(
    r",? (?:but|however,?|although|though) |; | [—–] |—|(?<=지만|으나),? |(?<=는데요),? "
    r"|, (?:so|and) "
)
_CONTRAST_SIGN = re.compile(r" but |지만|으나")
_GUESS = re.compile(r", (?=[^,]{0,40}(?:probably|likely|maybe|I think|아마))")
_LEAD = re.compile(r"([^\d,]{8,40}+), ")
_PAUSE = re.compile(f"{_CONTRAST.pattern}|, ")
_HAS_VERB = re.compile(
    r"\w(?: (?:is|are|was|were|has|will|won't|can|can't|\w+s|\w+ed)|'ll|'s) \w"
    r"|[은는이가] .*[다요]\W*$"
)
_CONCESSION = re.compile(r"(?:[Ww]hile|[Aa]lthough|[Tt]hough) ([^,]+), ")
# "취소가 어려운 점 양해 부탁드립니다" asserts "취소가 어렵습니다".
_PLAIN_ENDINGS = {
    form: plain
    for plain, forms in {
        "어렵습니다.": "어려운 어려우니 어렵다고",
        "없습니다.": "없는 없으니 없다고",
        "있습니다.": "있는 있으니 있다고",
        "않습니다.": "않는 않으니 않는다고",
        "합니다.": "한 하는 하니 하오니 한다고 하다고",
        "됩니다.": "되는 되니 되오니 된다고",
        "입니다.": "이라고 이니 이오니",
    }.items()
    for form in forms.split()
}
_POLITE_TAIL = re.compile(
    rf"({'|'.join(_PLAIN_ENDINGS)})(?: 점[을은]?)?,? (?:이 점 |너른 |꼭 )?"
    r"(?:(?:양해|참고|유의|주의) ?(?:부탁|바[랍라]|해 ?주|하[세시십])[가-힣 ]{0,10}"
    r"|(?<=고 )(?:(?:나와|안내되어|명시되어|되어) 있습니다|합니다))[.!]?$"
)
_FIGURE = re.compile(r"(?<!step )\d|@|://")
_AMOUNT = re.compile(r"(?<!\S)\W?\d")


def _act(text: str) -> Act:
    if _REFUSAL_SIGN.search(text.lower()) and _REFUSAL.search(text):
        return Act.REFUSAL
    if _ASIDE.match(text):
        return Act.COURTESY
    act = act_of(text)
    return Act.CLAIM if act is Act.COURTESY and _FIGURE.search(text) else act


def is_referral(text: str) -> bool:
    """Whether it only sends the user elsewhere, as the rest of a refusal does."""
    return bool(_CONTACT.search(text) or (_REFERRAL.search(text) and not _AMOUNT.search(text)))


def has_figure(text: str) -> bool:
    return _FIGURE.search(text) is not None


def is_small_talk(question: str) -> bool:
    """A greeting or thanks, which asks for nothing."""
    return len(question) < 40 and "?" not in question and assertion(question) == ("", False)


def assertion(sentence: str) -> tuple[str, bool]:
    """What the sentence asserts about the world, if anything, and whether it declines to answer."""
    if sentence.endswith("?"):
        return "", False
    text = sentence
    while opener := _OPENER.match(text):
        text = text[opener.end() :]
    act = _act(text)
    if act is Act.CLAIM and _CONTRAST_SIGN.search(text):
        act = Act.REFUSAL if Act.REFUSAL in map(_act, _CONTRAST.split(text)) else act
    # "I have checked, and it cannot be cancelled" has the words of a refusal, but in two clauses.
    if act is Act.REFUSAL and "는데요" in text:
        act = act if Act.REFUSAL in map(_act, _CONTRAST.split(text)) else Act.COURTESY
    if act is not Act.CLAIM:
        text = _remainder(text, act)
    elif (lead := _LEAD.match(text)) and act_of(lead[1]) is Act.COURTESY:
        text = text[lead.end() :]
    if not text.isascii():
        text = _POLITE_TAIL.sub(lambda tail: _PLAIN_ENDINGS[tail[1]], text)
    if _ATTRIBUTION_SIGN.search(text.lower()):
        text = _ATTRIBUTION.sub("", text).strip(" ,:")
    return (text if any(map(str.isalnum, text)) else ""), act is Act.REFUSAL


def _remainder(text: str, act: Act) -> str:
    """The claim in "I can't find that, but it costs $12" or "Glad to help, parking is free"."""
    if concession := _CONCESSION.match(text):
        text = f"{concession[1]}; {text[concession.end() :]}"
    if act is Act.REFUSAL:
        parts = _CONTRAST.split(_GUESS.sub("; ", text))
    elif _ASIDE.match(text):
        parts = []
    else:
        parts = [part for part in _PAUSE.split(text)[1:] if _HAS_VERB.search(part)]
    return ", ".join(part for part in parts if _act(part) is Act.CLAIM)
