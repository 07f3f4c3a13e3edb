"""Small classes of words that bear on whether a claim is supported."""

from ragmeter.text.terms import terms

# Words that frame a statement without adding to it, so that no context need hold them.
FRAMING = frozenset(
    terms(
        """according additionally although another approximately around article aspect
        available based called certain compared consider described details different due
        either especially etc even example finally first following found furthermore general
        generally get given gives go highlighted however important including indicates
        information instance instead involves known like likely located made make mainly
        many means mentioned method moreover much need next noted offers often one option
        overall particularly passage per possible provided provides range rather refers
        regarding related reported respectively result said says second several simply since
        specific specifically states step still suggests take therefore thing though thus
        type typically use used usually variety various via want way well whereas whether
        yes yet please sure already currently moment able ahead afterwards remember aware
        normally plus long actually
        경우 관련 가능 해당 다음 대해 대하여 통해 위해 때문 정도 현재 먼저 이후
        그러므로 반면 즉 주세요 주시 하시 하실 하셔야 하시면 됩니다 바랍니다 고객님 고객
        주 줍니다 드리 드려요 드립니다 단 다만 대신 꼭 직접 참고 유의 기준 후 중 되어 않으"""
    )
)
# Words that make a claim stronger than one without them.
ABSOLUTES = frozenset(
    """all always any anytime anywhere every everyone everything only never unlimited
    guaranteed must entire completely immediately instantly free best most 모든 모두
    항상 언제나 언제든 언제든지 반드시 무조건 전혀 오직 무제한 누구나 즉시 가장 유일한
    전부 무료""".split()  # noqa: SIM905
)
# Words with which an answer advises, guesses or concludes.
HEDGES = frozenset(
    """may might could likely possibly probably perhaps seems appears suggests suggesting important
    essential recommended recommend advisable consult ensure vary depending help helps""".split()  # noqa: SIM905
)
# A Korean word goes by its first two syllables.
_OPPOSITE_SIDES = """
    before earlier prior / after later; more higher larger greater longer / less fewer lower smaller
    shorter; above over exceeding / below under; maximum max most / minimum min least;
    increase increased increases rose grew up raised gained / decrease decreased decreases fell
    dropped declined down reduced lost; open opens opened / close closes closed; first / last;
    required mandatory must / optional; free / paid charged fee; enable enabled / disable disabled;
    include includes included including / exclude excludes excluded excluding; with / without;
    buyer buyers / seller sellers; weekdays / weekends; opened / unopened; accepted approved /
    rejected denied; automatically automatic / manually manual; domestic / international;
    monthly / yearly annually annual; high / low; positive / negative; cheaper / expensive;
    sender / recipient; front / back rear; online / offline; temporarily / permanently;
    이상 초과 / 이하 미만 이내; 이전 전 전에 전까 식전 / 이후 후 후에 뒤에 식후; 최대 /
    최소; 증가 상승 인상 / 감소 하락 인하; 무료 무상 / 유료 유상; 필수 / 선택; 평일 / 주말; 자동 /
    수동; 국내 / 해외; 구매 / 판매; 임대 / 임차; 오전 / 오후; 원본 / 사본; 사전 미리 / 사후
"""
OPPOSITES: dict[str, frozenset[str]] = {}
for _pair in _OPPOSITE_SIDES.split(";"):
    _one, _other = (frozenset(side.split()) for side in _pair.split("/"))
    for _side, _opposite in ((_one, _other), (_other, _one)):
        for _word in _side:
            OPPOSITES[_word] = OPPOSITES.get(_word, frozenset()) | _opposite
