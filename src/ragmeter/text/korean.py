"""Korean stems: a word without its particles and its verb ending."""

import re

_PARTICLE = re.compile(
    r"(?<=.)(?:들)?(?:"
    r"(?:에서|에게|한테|께서|으로|로|에|까지|부터|보다|처럼|마다|와|과|만)(?:서|써|부터)?"
    r"(?:는|은|도|만|의)?|이라는|라는|이란|이나|이든|이랑|은|는|이|가|을|를|의|도)$"
)
_ENDING = re.compile(
    r"(?<=.)(?:"
    # 하다, 되다 and 드리다 turn a noun into a verb.
    r"(?:하|해|했|되|돼|됐|드리|드려|드렸)(?:[시셔셨였었어여겠]{0,2})"
    r"(?:습니다|습니까|세요|나요|는데|지만|도록|려면|므로|거나|면서|[다요고며면서야는던지기게도니])?"
    r"|[합됩입](?:니다|니까)|하십니다|드립니다|[한된](?:다|다면|다고)|[할될]까요|[하해]?[실신]"
    r"(?<=[하해].)|(?<=..)[한할함된될됨인임]"
    r"|이?[었였]?(?:습니다|습니까|에요|예요|어요|아요|세요|나요|가요|지만|는데|으며|으면|려면)"
    r"|인가요|이요|이?[었였]다|이[다며고면]|는다|(?<=[있없않았었받같많])[다고는을어지]|(?<=..)[다며]"
    r")$"
)
# Nouns that merely end like a particle.
_WHOLE_WORDS = re.compile(
    r"(?:한도|제도|속도|온도|정도|용도|별도|연도|년도|태도|지도|추가|평가|국가|휴가|불가|정가|단가|"
    r"할인가|증가|허가|참가|전문가|결과|효과|초과|부과|경과|학과|문의|동의|회의|정의|주의|합의|"
    r"협의|강의|차이|나이|길이|높이|어린이|아이|사이|경로|도로|미만|불만|마을|가을|확인|"
    r"할인|승인|로그인|온라인|오프라인|디자인|개인|본인|제한|기한|권한|포함|책임)$"
)
# What politeness adds to a verb or a title, as in 받으셔야, 보내실 and 팀장님께서.
_HONORIFIC = re.compile(
    r"(?<=[가-힣])(?:님(?:께서|께|[의이은을과도])?"
    r"|(?:해?[하되]|으)?(?:[셔셨][가-힣]{0,4}|시(?:면|려면|고|며|는|기|거나|니)|세요|십시오|십니다)"
    r"|(?:[하되으]|(?<=[쓰내꾸오가주]))[신실]|이?라면|(?<=[있없])으니)(?=\W*$)"
)
_FINAL_CONSONANTS = 28
_FINAL_B = 17


def is_hangul(character: str) -> bool:
    return "가" <= character <= "힣"


def without_honorifics(word: str) -> str:
    return _HONORIFIC.sub("", word)


def with_formal_ending(text: str) -> str:
    """나오습니다 as 나옵니다: after a vowel, the ending joins the stem's last syllable."""
    stem = text.removesuffix("습니다")
    is_open = is_hangul(stem[-1:]) and (ord(stem[-1]) - ord("가")) % _FINAL_CONSONANTS == 0
    return f"{stem[:-1]}{chr(ord(stem[-1]) + _FINAL_B)}니다" if is_open and stem != text else text


def korean_stem(word: str) -> str:
    """The same string for 반품, 반품은, 반품할 and 반품됩니다, by rules and no dictionary."""
    if _WHOLE_WORDS.search(word):
        return word
    stem = _ENDING.sub("", word)
    if stem != word:
        return stem
    if word.endswith(("니다", "니까")) and len(word) > 2:
        # The ㅂ of -ㅂ니다 is written inside the stem's last syllable.
        last = ord(word[-3])
        if (last - ord("가")) % _FINAL_CONSONANTS == _FINAL_B:
            return word[:-3] + chr(last - _FINAL_B)
    return _PARTICLE.sub("", word)
