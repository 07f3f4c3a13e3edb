from ragmeter.golden.review import approval_problems
from ragmeter.models.sample import Selection
from ragmeter.sampling.draft import draft_candidate, with_full_tier
from ragmeter.streams.topics import CANDIDATES
from tests.support.evaluations import POLICY, SUPPORTED
from tests.support.samples import asked

QUESTION = "how long r refunds posible"


def draft(**fields):
    return draft_candidate(asked(QUESTION, **fields), Selection(reasons=["popular"]))


def hit(id, text, relevance):
    chunk = {"id": id, "text": text, "document_id": id.split("-")[0], "document_version": "2027-01"}
    return {"chunk": chunk, "score": 1, "relevance": relevance}


def test_a_faithful_answer_is_the_draft_and_can_be_approved_as_it_is():
    sample = draft(user="u", tenant="acme", interaction={"metadata": {"persona": "admin"}})
    assert (sample.question, sample.reference_answer) == (QUESTION, SUPPORTED)
    assert (sample.relevance_scores, sample.relevant_documents) == ({"refunds-1": 3}, ["refunds"])
    assert (sample.tenant, sample.source_users, sample.persona) == ("acme", ["u"], "admin")
    assert (sample.origin, sample.machine_drafted) == ("production", True)
    assert not approval_problems(sample)
    assert CANDIDATES.decode(CANDIDATES.encode(sample)) == sample


def test_any_other_answer_gives_way_to_the_evidence():
    for fields in ({"faithful": False}, {"tier": "screen"}, {"diagnosis": "off_topic"}):
        assert (
            draft(**fields).reference_answer == "Refunds are possible within 30 days of delivery."
        )


def test_the_replay_adds_missed_chunks_and_negatives():
    replay = {
        "status": "replayed",
        "missed": [hit("terms-4", "Refunds take 14 days.", 0.99)],
        "near_misses": [
            hit("old-1", "Refunds take 60 days.", 0.3),
            hit("faq-2", "As a rule, refunds will take 14 days.", 0.2),
            hit("jobs-1", "We are hiring.", 0.001),
        ],
    }
    sample = draft(faithful=False, replay=replay)
    grades = {"terms-4": 3, "refunds-1": 2, "old-1": 1, "faq-2": 1, "jobs-1": 0}
    assert sample.relevance_scores == grades
    assert [each.chunk_id for each in sample.evidence] == list(grades)
    assert sample.hard_negatives == ["old-1", "faq-2", "jobs-1"]
    assert sample.likely_false_negatives == ["faq-2"]
    assert (sample.difficulty, sample.source_version) == ("hard", "2027-01")


def test_beside_a_good_answer_a_lookalike_is_a_negative_and_a_rival_is_relevant():
    verdicts = [{"context_id": "refunds-1", "useful": True, "relevance": 0.97}]
    missed = [hit("faq-1", "A month for refunds.", 0.96), hit("ship-1", "We ship in 2 days.", 0.8)]
    fields = {"chunks": verdicts, "replay": {"status": "replayed", "missed": missed}}
    sample = draft(**fields)
    assert sample.relevance_scores == {"refunds-1": 3, "faq-1": 2, "ship-1": 1}
    assert sample.hard_negatives == ["ship-1"]
    assert draft(question_type="comparison", **fields).relevance_scores["ship-1"] == 2


def test_a_doubtful_gap_shows_the_chunk_that_may_answer():
    verdicts = [{"context_id": "refunds-1", "useful": True, "relevance": 0.55}]
    sample = draft(answerable=False, chunks=verdicts)
    assert sample.likely_false_negatives == ["refunds-1"]
    assert [each.text for each in sample.evidence] == [POLICY]


def test_an_unanswerable_follow_up_keeps_its_history_and_gets_no_reference():
    history = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    sample = draft(answerable=False, interaction={"history": history})
    assert (sample.question_type, sample.answerable) == ("unanswerable", False)
    assert (sample.reference_answer, sample.relevant_chunks) == (None, [])
    assert sample.to_json()["history"] == history
    assert not approval_problems(sample)


def test_a_leaked_chunk_and_what_may_quote_it_stay_out():
    secret = "Globex pays 9 million."
    leaky = {
        "answer": secret,
        "reference_answer": secret,
        "history": [{"role": "assistant", "content": secret}],
        "contexts": [{"text": secret}, {"id": "refunds-1", "text": POLICY}],
    }
    sample = draft(interaction=leaky, leaks=[{"context_id": "#1", "owner": "globex"}])
    assert "globex" not in sample.model_dump_json().lower()
    assert sample.relevant_chunks == ["refunds-1"]


def test_a_users_profile_is_no_evidence():
    contexts = [{"id": "refunds-1", "text": POLICY, "kind": "profile"}]
    sample = draft(interaction={"contexts": contexts})
    assert (sample.evidence, sample.reference_answer) == ([], None)


def test_only_screened_examples_are_evaluated_again():
    examples = [asked("a", id="1"), asked("b", id="2", tier="screen")]
    done = with_full_tier(examples, lambda rows: [asked(row.question, id="new") for row in rows])
    assert [(each.id, each.interaction.question) for each in done] == [("1", "a"), ("new", "b")]
