"""What the question typer reads: a question's grammar and wording, and little of its topic."""

import re
import unicodedata
from collections.abc import Set
from itertools import pairwise

from ragmeter.text.korean import is_hangul
from ragmeter.text.terms import STOP_WORDS, word_terms

_READ_LENGTH = 300
_TOKEN = re.compile(r"[가-힣]+|[ㄱ-ㅣ]+|\d+(?:[.,]\d+)*|[^\W\d_가-힣ㄱ-ㅣ]+(?:'[a-z]+)?|[?!.,~%]+")
_NOUN = r"(?:[\w'-]+ ){1,4}"
_CUES = {
    "if": r"\b(?:(?<!know )(?<!me )(?<!check )(?<!see )(?<!wondering )if|unless|provided that"
    r"|assuming|suppos(?:e|ing)|in (?:the )?(?:case|event)"
    r"|as long as|even (?:though|when|after)|given that|imagine|let's say|once (?:I|my|the|we))\b"
    r"|[가-힣](?<![려화측표장전정후])면(?:[ ,은]|$)|경우|더라도|[아어해여돼라]도 (?!되|돼|될)|만약"
    r"|만일|[한인된는]다면|가정하",
    "when": r"\w \b(?:when|while|after|before|during|without|despite) (?:I|we|my|you|an?|the|on"
    r"|\w+ing)\b"
    r"|^(?:when|while|after|as|for|since|should) (?:I|we|my|an?|the)\b.*,|[가-힣] 때"
    r"|[가-힣] ?시(?:에|에는|에도)? |중에도|상태에서|상황에서",
    "situation": r"^(?:I|I'm|I've|we|we're|my|our|an?) [^?]{8,}[.,;] .*\?|[는인한은]데,? \S+ "
    r"|(?:습니다|입니다|어요|예요)\. \S",
    "eligible": r"\b(?:still|eligible|qualify|entitled|what happens|circumstances|conditions"
    r"|allowed)\b"
    r"|[에서]도 |조건|자격|해당되",
    "compare": r"\b(?:differ\w*|compar\w*|versus|vs|contrast|distinguish\w*|similar\w*|in common"
    r"|same|both|apart from|pros and cons|trade-?offs?|advantages? (?:\w+ ){1,5}over)\b"
    r"|차이|비교|다른가|다릅|달라|다르|다른 ?점|다른지|공통|대비|장단점|같은가|같나|동일|똑같|둘 다"
    r"|구별|비해",
    "choose": r"\b(?:which|who|what|should (?:I|we))\b.*\bor\b"
    r"|\b(?:more|less|better|worse|\w{3,}er)\b.*\b(?:than"
    r"|or)\b"
    r"|\b(?:or|and)\b.*\b(?:which|who)\b.*\b(?:more|better|\w{3,}er)\b"
    r"|(?:[와과랑]|하고|,) .* (?:중|중에|중에서|가운데) |보다 |어느 (?:쪽|것|게|편)"
    r"|(?:뭐가|것이|게|어디가) (?:더|나[아은을])",
    "two": r"\bbetween\b.*\band\b|(?:[와과랑]|하고) \S+(?: \S+){0,2}[은는의이가] ",
    "compute": r"\b(?:percent\w*|average|total|sum|ratio|proportion|median|share of|fraction|growth"
    r"|increase[d]?|decrease[d]?|change (?:in|of)|r[io]se|grow|grew|fall|fell|drop(?:ped)?|combined"
    r"|altogether|add up|calculate|margin)\b|%|합계|합산|평균|비율|비중|퍼센트|프로 |증가|감소|증감"
    r"|성장률|총액|총 |총합"
    r"|합[치친하한]|몇 ?배|늘었|줄었|올랐|계산(?!서)|더하면|점유율|차액|누적",
    "table": r"\b(?:table|column|row|chart|spreadsheet|quarter\w*|q[1-4]|fy\d*|fiscal|revenue|sales"
    r"|expenses|profit|income|highest|lowest|year-\w+-year)\b|표[에의를 ]|[가-힣]별 |분기"
    r"|[상하]반기|매출|영업이익|전년|전월|실적",
    "period": r"\b(?:19|20)\d\d\b.*\b(?:19|20)\d\d\b|\bfrom \w+ to \w+|\d[년월].*\d[년월]",
    "relative": rf"\b(?:the|a|an|which|what) {_NOUN}(?:that|who|whose|which|where|whom) \w"
    r"|(?:[을를] [가-힣]+[든쓴은는던한된운준낸온린긴] |[이가] [가-힣]+[는던한된은] "
    r"|에서? [가-힣]+[는던한된은] )\S",
    "chain": rf"\b(?:of|for|by|in) the {_NOUN}(?:of|that|who|where|which|behind|responsible"
    r"|\w+ed by)\b"
    r"|'s \w+(?: \w+)?'s|의 \S+(?: \S+)?의 |[든쓴은는던한된운준낸] (?:\S+ )?\S+(?:의"
    r"|[이가] \S+[는한된던]) ",
    "pronoun": r"\b(?:it|its|they|them|their|he|she|him|his|her|those|these|there)\b(?<!is there)"
    r"(?<!are there)|\b(?:that|this)(?: one)?\W*$|\b(?:is|does|was|did|do|will|would) (?:that"
    r"|this)\b"
    r"|\b(?:one|ones|latter|former)\W*$|(?:^| )(?:그|그[건거게걸것때중분곳쪽럼런렇다]\S*|거기\S*"
    r"|이[건거게걸]|저[건거게]|해당)(?: |\W*$)",
    "pronoun_first": r"^(?:\S+ ){0,3}(?:it|its|they|them|their|he|she|his|her|those|these|that)\b",
    "continues": r"^(?:and|but|so|then|also|or|ok|okay|what about|how about|what else|why not)\b"
    r"|^(?:그럼|그러면|그리고|그래서|그런데|근데|그렇다면|또|아까|방금)|[은는도]요\W*$",
    "back": r"\b(?:else|instead|too|as well|again|other|another|more|you (?:said|mention\w*|just"
    r"|mean)"
    r"|I mean\w?|elaborate|example|earlier|above|previous)\b|말씀하신|말한|앞서|위에서|자세히"
    r"|예를 들|말고|나머지|다시|번째",
    "slang": r"\b(?:u|ur|r|pls|plz|thx|wanna|gonna|gotta|dunno|idk|im|ive|cant|dont|wont|doesnt"
    r"|didnt|isnt"
    r"|whats|hows|wheres|wat|wut|wen|hw|lol|omg|wtf|btw|asap|yo|hey|ya|ugh|kinda|gimme|lemme|cuz|bc"
    r"|tho|rn|acct|pw|pwd|dude|bro|stuff|thingy|heck|ain't|y'all)\b|[ㄱ-ㅣ]|\?\?|!!|\?!|~|\.\."
    r"|어케|어떡|어캐|머임|머야|머에|비번|언제쯤|안됨|안돼|안되"
    r"|(?:^| )(?:걍|넘|좀|왤케|얼만데|뭐임|몇시|얼마임|아놔|헐|님)\b",
    "clipped": r"[가-힣](?:[됨함옴임음남감줌봄뜸냐노삼셈용염여욤욥지야데돼해와래까니]"
    r"|[았었했겠있없]어|는거|[는은]건가)\W*$",
    "formal": r"(?:[나가까]요|니까|[주하]세요|십시오|[니는한]다|[인는한은]가|[예에어해돼]요|죠)\W*$"
    r"|[은는]\?$",
    "asks": r"\b(?:what|which|who|whom|whose|when|where|why|how)\b|무엇|무슨|어디|언제|누[구가]"
    r"|얼마|몇|며칠|어떻게|어떤|왜",
}
_PATTERNS = {name: re.compile(cue, re.IGNORECASE) for name, cue in _CUES.items()}
_LENGTHS = (2, 3, 4, 5, 7, 10, 14, 20)


def question_cues(question: str, known_terms: Set[str]) -> set[str]:
    """`known_terms` are the stems of correctly spelt English words."""
    if len(question) > 2 * _READ_LENGTH:
        question = f"{question[:_READ_LENGTH]} {question[-_READ_LENGTH:]}"
    text = " ".join(unicodedata.normalize("NFC", question).replace("’", "'").split())
    tokens = _TOKEN.findall(text)
    words = [token for token in tokens if token[0].isalnum()]
    language = "ko" if any(is_hangul(word[0]) for word in words) else "en"
    cues = {name for name, pattern in _PATTERNS.items() if pattern.search(text)}
    cues |= {f"under {length}" for length in _LENGTHS if len(words) < length}
    cues |= {f"ends {text[-1] if text[-1:] in ('?', '.') else 'open'}", "is"}
    if text[:1].islower():
        cues.add("lower case")
    if any(word[0].isupper() and word != "I" for word in words[1:]):
        cues.add("name")
    misspelt = sum(_is_misspelt(word, known_terms) for word in words)
    cues |= {f"misspelt {count}" for count in (1, 2) if misspelt >= count}
    if misspelt * 5 >= len(words):
        cues.add("mostly misspelt")
    if language == "ko" and any(len(word) > 7 and is_hangul(word[0]) for word in words):
        cues.add("unspaced")
    shapes = ["^", *map(_shape, tokens), "$"]
    found = {*cues, *(f"{language} {cue}" for cue in cues)}
    found.update(f"g:{first} {second}" for first, second in pairwise(shapes))
    found.update(f"g:{shape}" for shape in shapes)
    for word in words:
        if is_hangul(word[0]):
            found.update((f"w:{word[:2]}-", f"w:-{word[-2:]}"))
        elif not word[0].isdigit():
            found.add(f"w:{word.lower()}")
    if words and language == "ko":
        found.update(f"w:{words[-1][-length:]}$" for length in (1, 2, 3))
    return found


def _is_misspelt(word: str, known_terms: Set[str]) -> bool:
    is_plain = word.isascii() and word.isalpha() and word.islower()
    return is_plain and not all(term in known_terms for term in word_terms(word))


def _shape(token: str) -> str:
    """A function word as it is, a Korean word's last syllable, and a class for the rest."""
    lowered = token.lower()
    if lowered in STOP_WORDS or not token[0].isalnum() or "'" in token:
        return lowered
    if token[0].isdigit():
        return "0"
    if is_hangul(token[0]):
        return (
            token[-1]
            if token[-1] in "은는이가을를의에서와과랑도면로만한된던인할요까데고게지"
            else "K"
        )
    return next((f"-{end}" for end in ("ed", "ing", "er", "est") if lowered.endswith(end)), "W")
