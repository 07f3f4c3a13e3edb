"""Units of measure and the words for numbers, in English and Korean."""

_DAY = 86400.0
_MEASURES: dict[str, dict[str, float]] = {
    "duration": {
        "ms millisecond milliseconds 밀리초": 0.001,
        "sec secs second seconds 초": 1,
        "min mins minute minutes 분": 60,
        "h hr hrs hour hours 시간": 3600,
        "day days 일 영업일": _DAY,
        "week weeks 주 주일": 7 * _DAY,
        "month months 개월 달": 365 * _DAY / 12,
        "yr yrs year years 년": 365 * _DAY,
        "decade decades": 3650 * _DAY,
    },
    "mass": {
        "mcg μg microgram micrograms": 1e-6,
        "mg milligram milligrams 밀리그램": 0.001,
        "g gram grams 그램": 1,
        "kg kilo kilos kilogram kilograms 킬로그램": 1000,
        "ton tons tonne tonnes 톤": 1e6,
        "oz ounce ounces 온스": 28.35,
        "lb lbs": 453.6,
    },
    "length": {
        "mm millimeter millimeters millimetre millimetres 밀리미터": 0.001,
        "cm centimeter centimeters centimetre centimetres 센티미터": 0.01,
        "m meter meters metre metres 미터": 1,
        "km kilometer kilometers kilometre kilometres 킬로미터": 1000,
        "inch inches 인치": 0.0254,
        "ft foot feet 피트": 0.3048,
        "mile miles": 1609.3,
    },
    "volume": {
        "ml milliliter milliliters millilitre millilitres 밀리리터": 0.001,
        "l liter liters litre litres 리터": 1,
        "tsp teaspoon teaspoons": 0.00493,
        "tbsp tablespoon tablespoons": 0.01479,
        "gallon gallons": 3.785,
    },
    "data": {
        "kb kilobytes": 1e3,
        "mb megabytes 메가바이트": 1e6,
        "gb gigabytes 기가바이트 기가": 1e9,
        "tb terabytes 테라바이트": 1e12,
    },
    "percent": {"% percent pct 퍼센트": 1},
    "temperature": {"°c celsius": 1, "°f f fahrenheit": 5 / 9},
    "dollars": {"$ usd dollar dollars 달러": 1, "cent cents 센트": 0.01},
    "euros": {"€ eur euro euros 유로": 1},
    "sterling": {"£ gbp": 1},
    "won": {"₩ krw won 원": 1},
    "yen": {"¥ jpy yen 엔": 1},
}
# A unit's name -> what it measures, and its size in that dimension's base unit.
UNITS = {
    name: (dimension, float(size))
    for dimension, units in _MEASURES.items()
    for names, size in units.items()
    for name in names.split()
}


def _numbered(names: str, first: int = 1, step: int = 1) -> dict[str, int]:
    return {name: first + step * place for place, name in enumerate(names.split())}


MONTHS = (
    _numbered("january february march april may june july august september october november")
    | _numbered("jan feb mar apr may jun jul aug sep oct nov dec")
    | {"december": 12, "sept": 9}
)
CARDINALS = (
    _numbered("zero one two three four five six seven eight nine ten eleven twelve", 0)
    | _numbered("thirteen fourteen fifteen sixteen seventeen eighteen nineteen", 13)
    | _numbered("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
)
ORDINALS = _numbered("first second third fourth fifth sixth seventh eighth ninth tenth") | {
    "once": 1,
    "twice": 2,
}
SINO_KOREAN = _numbered("일 이 삼 사 오 육 칠 팔 구")
NATIVE_KOREAN = (
    _numbered("한 두 세 네 다섯 여섯 일곱 여덟 아홉 열")
    | _numbered("스물 서른 마흔 쉰", 20, 10)
    | {"스무": 20}
)
KOREAN_DAYS = _numbered("하루 이틀 사흘 나흘 닷새") | {"일주일": 7, "열흘": 10, "보름": 15}
SCALES = {
    "dozen": 12.0,
    "hundred": 1e2,
    "thousand": 1e3,
    "k": 1e3,
    "million": 1e6,
    "billion": 1e9,
    "bn": 1e9,
    "trillion": 1e12,
    "십": 10.0,
    "백": 1e2,
    "천": 1e3,
    "만": 1e4,
    "억": 1e8,
    "조": 1e12,
}
