"""Everyday words that a faithful answer may use in place of its context's."""

from collections import defaultdict
from collections.abc import Set

from ragmeter.text.terms import terms

# A Korean word must be a single term here, so of two syllables at most.
_GROUPS = """
    cost price fee charge pay; allow permit fine okay; require mandatory necessary; create generate;
    show display appear; keep retain store; buy bought purchase; delete erase remove wipe;
    begin start; end finish complete; send sent submit; receive obtain; choose select pick;
    click select tap press; enter input; contact reach; call phone ring; deliver delivery arrive;
    ship shipping deliver delivery; refund reimburse; repair fix; change modify edit update;
    cancel cancellation terminate; expire valid; login sign log; help assist assistance support;
    photo picture image; bag baggage luggage; parcel package; item product; doctor physician;
    staff employee worker; customer client; child children kid; car vehicle; home house;
    annual annually yearly year; monthly month; weekly week; daily day; nightly night;
    abroad overseas international foreign; immediately instantly straight away; limit cap maximum;
    approve approval authorise authorize; fail unsuccessful; attempt try; faulty defective broken;
    problem issue trouble fault error; big large; quick fast; whole entire full; extra additional;
    book reserve reservation; check verify confirm; tell notify inform; stay remain continue;
    reduce lower decrease; raise increase; rise rose grow grew increase; fall fell drop decrease;
    label sticker; app application; website site online; medicine medication drug;
    free complimentary; business working; discount save; eligible qualify entitled;
    find found locate; stop halt; pause suspend; bring carry; cover include; happen occur;
    leave left depart; paycheck payroll salary; 요금 비용 금액 가격 료; 환불 환급 돌려;
    신청 접수 요청; 변경 수정 바꾸 바꿀 바꿔; 취소 철회; 해지 해약; 구매 구입 결제; 배송 배달 택배;
    발송 전송 보내 보낼; 수령 받 받을; 부담 지불 납부 내; 부과 청구 발생 붙 나오;
    지참 준비 챙겨 챙기 가지 가져; 방문 가; 소요 걸리 걸려; 사용 이용 쓰 쓸 써;
    제공 지급 부여 드리 드려; 삭제 제거 지워 지우; 보관 저장; 문의 연락; 상품 제품 물건; 직원 사원;
    도서 책; 매년 연 해; 매월 매달 월 달; 매일 하루; 이내 안 내; 종료 만료 끝나 끊어; 시작 개시;
    즉시 바로; 증액 올리 늘리; 감액 줄이 낮추; 증가 늘 올랐 상승; 감소 줄 하락; 불가 금지 어렵 없;
    승인 허가; 촬영 찍 찍은; 개봉 뜯 뜯은; 불량 하자 결함; 오류 에러 장애; 무료 공짜 무상;
    유료 유상; 최초 처음 첫; 오전 아침; 오후 저녁 밤; 수리 고치; 정지 중단 중지; 필요 필수;
    어린 아이 아동; 이월 넘어 넘기 넘길
"""
_SYNONYMS: dict[str, set[str]] = defaultdict(set)
for _group in map(terms, _GROUPS.split(";")):
    for _term in _group:
        _SYNONYMS[_term].update(_group)


def stand_ins(novel: Set[str], stated: Set[str]) -> dict[str, str]:
    """For each novel term with a synonym among the stated terms, that synonym."""
    return {
        term: min(shared)
        for term in novel
        if term in _SYNONYMS and (shared := _SYNONYMS[term] & stated)
    }
