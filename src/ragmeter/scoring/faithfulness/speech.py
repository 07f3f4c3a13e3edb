"""What an answer says besides its claims: courtesies, refusals and pointers to its sources."""

import re

from ragmeter.text.terms import STOP_WORDS, words


def _pattern(*alternatives: str) -> re.Pattern[str]:
    return re.compile("|".join(alternatives), re.IGNORECASE)


_SOURCE = (
    r"(?:passages?|documents?|documentation|docs|contexts?|sources?|texts?|articles?|excerpts?"
    r"|knowledge base|(?:search )?results|materials?|information|data|records|faq)"
)
_GIVEN = r"(?:provided|given|available|retrieved|supplied|above|attached|structured)"
_NUMBERS = r"(?: ?#?\d{1,2}(?:(?:,|,? and| &|-) ?(?:passage )?\d{1,2}){0,5})"
_THE_SOURCE = rf"(?:(?:the|these|this|our|my|your|both|all) )?(?:{_GIVEN} ){{0,2}}{_SOURCE}{_NUMBERS}?(?: {_GIVEN})?"
_NOT = r"(?:\bnot|n't|\bcannot|\bnever|\bunable to)"
_ADVERB = r"(?: (?:\w+ly|really|yet|quite|seem to|appear to|able to|be able to)){0,2}"
_KOREAN_SOURCE = (
    r"(?:문서|자료|정보|내용|문맥|컨텍스트|본문|지문|검색 결과|데이터|근거|언급|답변|답)"
)

_REFUSAL = _pattern(
    rf"\b(?:I|we)(?:'m|'re| am| are| was| were)?(?: \w+)? ?{_NOT}{_ADVERB} (?:find|locate|know|answer"
    r"|determine|confirm|verify|tell|say|see|sure|certain|aware|help (?:you )?with th|assist|comment)",
    rf"\bI(?:'m| am| was)?(?: \w+)? ?{_NOT}{_ADVERB} (?:have|help|provide|give|share|access|offer|do)\b",
    rf"\bwe \w+ ?{_NOT}{_ADVERB} have (?:\w+ ){{0,3}}(?:information|details|data|answer)",
    rf"\b(?:{_SOURCE}|^they|none of|nothing (?:in|here))\b[^,;]{{0,40}}?{_NOT}{_ADVERB} (?:mention|say"
    r"|specify|state|address|discuss|explain|describe|indicate|answer|tell|talk|(?:contain|include"
    r"|provide|give|offer|have) (?:\w+ ){0,3}(?:information|details?|answer|instructions|anything))",
    rf"^{_THE_SOURCE}(?: (?:I|you|that I) \w+(?: access to)?)? \w+ ?{_NOT}{_ADVERB} "
    r"(?:contain|include|provide|cover|list|give|show|have|enough|sufficient)",
    rf"\b(?:nothing|none) (?:\w+ ){{0,4}}(?:in|of) {_THE_SOURCE}\b",
    rf"{_NOT}{_ADVERB}(?: be| something)? (?:mentioned|specified|stated|covered|found|provided|included"
    rf"|addressed|available|listed|described|given|clear|determined|answered)? ?(?:anywhere )?"
    rf"(?:in|by|from) (?:any of )?(?={_GIVEN}|the|my|our){_THE_SOURCE}(?![\w ]{{2}}\w)",
    rf"\bno (?:\w+ ){{0,2}}(?:information|mention|idea|clue|details|answer|{_SOURCE} (?:were |was )?found)\b",
    r"\b(?:not|n't) (?:have )?enough (?:information|context|detail|data)|\binsufficient (?:info|context)",
    r"\b(?:unable|impossible|not possible|difficult|hard) (?:for me )?to (?:answer|say|determine|tell)",
    r"^(?:not sure|unsure|unknown|n/a|don't know|dunno|can't (?:say|tell|help|answer))\b\W*$",
    r"\b(?:outside|beyond) (?:of )?(?:my|what I|the scope of (?:my|the|what))|\bI'm unsure|\bis silent on",
    r"\b(?:question|that|this) can(?:not|'t) be (?:answered|determined)",
    rf"{_KOREAN_SOURCE}[^,]{{0,40}}(?:찾을 수[가는]? 없|찾지 못|확인(?:할 수[가는]? 없|되지 않|이 어렵|하기 어렵"
    r"|하지 못)|나와 ?있지 않|나오지 않|(?:언급|명시|기재|안내)(?:되어 ?있지|되지|하고 있지|하지) 않|알 수[가는]? 없"
    r"|다루(?:고 있)?지 않)",
    r"(?:정보|내용|자료|언급|근거|문서)[가이는은도을를]? (?:\S+ )?(?:없|부족|(?:가지|갖)고 있지 않|포함되어 있지 않)",
    r"(?:문서|자료|문맥|본문)(?:에|에는|에서는|상에는?) (?:\S+ ){0,2}없",
    r"모르겠|모릅니다|몰라요|알지 못(?:합|해)|(?:답변|대답|답|말씀|안내)[을를이]? ?(?:해 ?)?(?:드리기|하기|드릴 수|할 수|드리지)"
    r"[가는]? (?:어렵|어려|없|못|곤란)|(?:도와|알려) ?드(?:릴 수|리기)[가는]? (?:없|어렵|어려)|답변이 (?:어렵|어려|불가)",
    r"^(?:\S+ ){0,2}(?:알|찾을) 수[가는]? 없(?:습니다|어요|네요)|^(?:그|해당) (?:부분|사항)[^,]{0,12}(?:어렵|어려|없)",
    r"我不知道|无法回答|没有相关信息|わかりません|分かりません",
)
# Quick tests, which most sentences fail, before the long patterns.
_REFUSAL_SIGN = re.compile(
    r"n't|no[ t]|none|never|un(?:able|sure|known)|dunno|n/a|insufficient|silent|impossible|difficult"
    r"|hard |outside|beyond|[없않못모몰어곤불부不无没ま]"
)
_COURTESY = _pattern(
    r"^(?:please |just |so |and )?(?:let (?:me|us) know|(?:feel free|do(?:n't| not) hesitate) to "
    r"(?:ask|reach|contact|let|get in))",
    r"^(?:I |we )?(?:really |do )?(?:hope (?:this|that|you|it|the)|apologi[sz]e|appreciate|understand "
    r"(?:your|how|that (?:this|you)))[^,]*$",
    r"^(?:thanks?|many thanks|(?:I'm |I am |we're |we are )?(?:so |very |really )?sorry (?:for|to|about))\b[^,]*$",
    r"^(?:if|should) (?:you|there)[^,]{0,60}(?:questions?|anything else|help|assistance|information|details)"
    r"[^,]{0,40},? (?:please |just )?(?:let (?:me|us)|feel free|do(?:n't| not) hesitate|ask|I|reach out)",
    r"^(?:I'm|I am|I'd be|I would be|I'll be|we're|always) (?:more than )?(?:happy|glad|here) to \w+[^,]*$",
    r"^(?:let me|I'll|I will) (?:check|look|explain|help|walk|summari)[^,]*$|^(?:I'm|I am|as) an? (?:AI|virtual)[^,]*$",
    r"^here(?:'s| is| are) (?:\w+ ){0,4}(?:summary|overview|answer|what I|steps|how)\b[^:]*:?$",
    r"^(?:sources?|references?|citations?|출처|참고 ?(?:문서|자료)) ?:",
)
_KOREAN_COURTESY = _pattern(
    r"^(?:\S+ ){0,4}(?:감사(?:합니다|드립니다|해요)|고맙습니다|죄송(?:합니다|해요)|사과드립니다)\W*$",
    r"(?:궁금|문의 ?사항|질문|도움이|필요한|필요하)[^,]{0,25}(?:면|경우|은|는),? [^,]{0,25}"
    r"(?:말씀|문의|질문|물어|알려|연락)[^,]{0,8}(?:세요|시오|바랍니다)\W*$",
    r"도움이 ?(?:되[었셨]|됐|되[기길])|^(?:\S+ ){0,5}(?:안내해|도와|설명해?|알려|확인해) ?(?:드리|드릴|보)(?:겠습니다|게요)\W*$",
)
_SOCIAL = frozenset(
    """hi hello hey greetings thanks thank welcome sorry sure certainly absolutely course okay ok
    alright glad happy pleasure great good excellent nice wonderful lovely luck goodbye bye cheers
    regards enjoy care worries problem apologies hope helps unfortunately got understood""".split()
)
_SOCIAL_FILLER = frozenset(
    """day morning afternoon evening night weekend today question questions asking ask help helpful
    assist anything else need best kind take rest meet hear see soon much reaching contacting
    one anytime always news answer patience well clears things trip""".split()
)
_KOREAN_SOCIAL = re.compile(
    r"(?:(?:안녕|반갑|반가|감사|고맙|죄송|좋은|즐거운|행복한|편안한|하루|오늘도|주말|되세요|보내세요|되시|바랍니다|고객님"
    r"|천만에|별말씀|물론|알겠|질문[이입]|환영|언제든|你好|您好|谢谢|こんにちは)[^\s,.!]{0,6}[\s,.!~^]*+){1,8}+\W*"
)
_OPENER = _pattern(
    r"^(?:(?:hi|hello|hey)(?: there| \w+)?|sure(?: thing)?|certainly|of course|absolutely|okay|ok|well"
    r"|(?:I'm |I am )?(?:sorry|afraid)|I apologi[sz]e|unfortunately|(?:great|good) (?:question|news)|thanks?"
    r"(?: you)?(?: for [^,]{1,30})?|yes|no|however|therefore|additionally|also|overall|finally|furthermore"
    r"|moreover|in (?:summary|conclusion|addition|short)|note|answer|summary|but|안녕하세요|고객님|네|예|아니[요오]"
    r"|죄송합니다만?|답변)(?:[,:!]| [-–—]) *(?:but )?",
    r"^(?:죄송하지만|아쉽게도|안타깝게도|아쉽지만|참고로|또한|따라서|하지만|그리고|다만),? |^I'm afraid ",
    r"^(?:please note|note|keep in mind|it(?:'s| is) (?:important to note|worth noting)) that ",
)
_ATTRIBUTION = _pattern(
    rf" ?[(\[](?:(?:see|from|as \w+ in|source:|according to) )?(?:passages?|sources?|doc(?:ument)?s?|context|chunk"
    rf"|ref|출처|문서|자료)(?:[ _-]?{_NUMBERS}(?:, steps? [\d-]{{1,7}})?|:[^()\[\]]{{1,80}})[)\]]",
    rf"(?:, )?\b(?:based (?:solely |only )?on|according to|as per|as (?:\w+ed|shown|seen) in) (?:the information "
    rf"(?:provided |given )?in )?{_THE_SOURCE}(?: (?:I have|you provided))?(?:,|(?=[.:;]|$)|(?<=\d))",
    rf"^{_THE_SOURCE} (?:also )?(?:states?|says?|mentions?|notes?|explains?|indicates?|suggests?)(?: that|,|:) ",
    rf" ?\b(?:in|from) passages?{_NUMBERS}|\bpassages?{_NUMBERS}",
    r"(?:(?:제공된|주어진|검색된|해당|위) )?(?:문서|자료|정보|문맥|본문) ?\d?(?:에 (?:따르면|의하면)|[을를] (?:보면|바탕으로)),? ",
)
_ATTRIBUTION_SIGN = re.compile(
    r"[(\[]|passage|based|according|as [pnmsdo]|따르면|의하면|보면|바탕|s that |s[,:] "
)
_REFERRAL = _pattern(
    r"\b(?:contact|reach(?:ing)? out|consult|check(?:ing)?|visit|refer|ask|try|rephras|speak|provide)",
    rf"^(?:{_THE_SOURCE}|they|it) (?:\w+ )?(?:only|mainly|focus|just)|\bI can only",
    r"문의|연락|확인해|확인하시|참고해|참고하시|질문해|상담|만 (?:다루|나와|포함|안내)",
)
_CONTRAST = re.compile(
    r",? (?:but|however,?|although|though) |; | [—–] |—|(?<=지만|으나),? |, (?:so|and) "
)
_CONCESSION = re.compile(r"(?:[Ww]hile|[Aa]lthough|[Tt]hough) ([^,]+), ")
_FIGURE = re.compile(r"\d|@|://")


def is_refusal(text: str) -> bool:
    return bool(_REFUSAL_SIGN.search(text.lower()) and _REFUSAL.search(text))


def is_referral(text: str) -> bool:
    """Whether it only sends the user elsewhere, as the rest of a refusal does."""
    return not _FIGURE.search(text) and _REFERRAL.search(text) is not None


def _is_courtesy(text: str) -> bool:
    if _COURTESY.match(text) or (not text.isascii() and _KOREAN_COURTESY.search(text)):
        return not _FIGURE.search(text) or text.lower().startswith(
            ("here", "source", "ref", "출처")
        )
    if len(text) > 80:
        return False
    content = set(words(text)) - STOP_WORDS
    is_social = not _SOCIAL.isdisjoint(content) and content - _SOCIAL <= _SOCIAL_FILLER
    return is_social or _KOREAN_SOCIAL.fullmatch(text) is not None


def assertion(sentence: str) -> tuple[str, bool]:
    """What the sentence asserts about the world, if anything, and whether it declines to answer."""
    if sentence.endswith("?"):
        return "", False
    text = sentence
    while opener := _OPENER.match(text):
        text = text[opener.end() :]
    refuses = is_refusal(text)
    if refuses or _is_courtesy(text):
        # "I can't find that, but it costs $12" still makes a claim.
        if concession := _CONCESSION.match(text):
            text = f"{concession[1]}; {text[concession.end() :]}"
        parts = [part for part in _CONTRAST.split(text) if not is_refusal(part)]
        kept = [part for part in parts if not _is_courtesy(part)]
        text = ", ".join(kept) if _CONTRAST.search(text) else ""
    if _ATTRIBUTION_SIGN.search(text.lower()):
        text = _ATTRIBUTION.sub("", text).strip(" ,:")
    return (text if any(map(str.isalnum, text)) else ""), refuses
