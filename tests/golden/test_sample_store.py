import pytest
from sqlalchemy import select

from ragmeter.errors import BadInput, RagmeterError
from ragmeter.store import releases, samples
from ragmeter.store.samples import Filters, InvalidSample, StaleRevision, UnknownSample
from ragmeter.store.tombstones import Erasure, add_tombstone
from tests.support.evaluations import ago
from tests.support.samples import make_sample


@pytest.fixture
def connection(database):
    with database.write() as connection:
        yield connection


def ids(connection, **filters):
    return [each.sample.id for each in samples.list_samples(connection, Filters(**filters)).samples]


def test_a_candidate_is_stored_once_and_never_as_approved(connection):
    assert samples.add_candidates(connection, [make_sample("a"), make_sample("a")]) == 1
    assert samples.count_by_status(connection) == {"candidate": 1, "approved": 0, "rejected": 0}
    samples.save_review(connection, make_sample("a"), 1, "kim")
    assert samples.add_candidates(connection, [make_sample("a")]) == 0
    assert ids(connection, status="approved") == ["a"]


def test_the_queue_is_filtered_and_ordered_by_demand(connection):
    queue = [
        make_sample("a", "Is 100% back?\0", selection={"users": 2}),
        make_sample("b", "환불이 되나요?", selection={"users": 9}, language="ko"),
    ]
    samples.add_candidates(connection, queue)
    assert ids(connection) == ["b", "a"]
    assert ids(connection, text="%") == ids(connection, text="BACK") == ["a"]
    assert ids(connection, text="환불") == ids(connection, language="ko") == ["b"]
    page = samples.list_samples(connection, Filters(), page=2, size=1)
    assert (page.total, page.samples[0].sample.question) == (2, "Is 100% back?\0")


def test_two_reviewers_cannot_overwrite_each_other(connection):
    samples.add_candidates(connection, [make_sample("a", tenant="acme", machine_drafted=True)])
    saved = samples.save_review(connection, make_sample("a", reference_answer="Mine."), 1, "kim")
    assert (saved.sample.reviewer, saved.sample.tenant) == ("kim", "acme")
    assert saved.sample.review_time and saved.sample.machine_drafted is False
    with pytest.raises(StaleRevision):
        samples.save_review(connection, make_sample("a", review_status="rejected"), 1, "lee")
    with pytest.raises(UnknownSample):
        samples.save_review(connection, make_sample("b"), 1, "lee")
    assert samples.get_sample(connection, "a") == saved


def test_an_approval_must_pass_the_rules_and_a_rejection_need_not(connection):
    sample = make_sample("a", "Is [EMAIL_0a1b2c3d] mine?", relevance_scores={"doc-a-1": 1})
    samples.add_candidates(connection, [sample])
    with pytest.raises(InvalidSample) as refusal:
        samples.save_review(connection, sample, 1, "kim")
    assert [each.rule for each in refusal.value.findings] == ["redacted_value", "missing_chunk"]
    samples.save_review(connection, make_sample("a", " ", review_status="rejected"), 1, "k")


def test_documents_follow_the_grades(connection):
    evidence = [{"chunk_id": f"{name}-1", "document_id": name} for name in ("old", "new")]
    grades = {"old-1": 1, "new-1": 3}
    sample = make_sample("", "Why?", "old", evidence=evidence, relevance_scores=grades)
    saved = samples.add_sample(connection, sample, "kim").sample
    assert (saved.relevant_documents, saved.relevant_chunks) == (["new"], ["new-1"])
    assert saved.origin == "expert"


def test_undo_walks_back_and_leaves_the_split(connection):
    samples.add_candidates(connection, [make_sample("a")])
    samples.save_review(connection, make_sample("a"), 1, "kim")
    samples.assign_splits(connection, {"a": "test"})
    samples.assign_splits(connection, {"a": "train"})
    samples.save_review(connection, make_sample("a", review_status="rejected"), 2, "kim")
    assert samples.undo(connection, "a", 3).sample.review_status == "approved"
    restored = samples.undo(connection, "a", 4).sample
    assert (restored.review_status, restored.split) == ("candidate", "test")
    with pytest.raises(BadInput, match="no review to undo"):
        samples.undo(connection, "a", 5)


def test_erasure_amends_versions_and_a_replay_brings_nothing_back(connection):
    theirs = make_sample("a", "My tattoo hurts", source_users=["ann"], source_time=ago(60))
    other = make_sample("b", source_users=["Ann", "anna"])
    samples.add_candidates(connection, [theirs, other])
    samples.save_review(connection, theirs, 1, "kim")
    for chosen in ([theirs, other], [other], [theirs]):
        releases.create_release(connection, chosen, None, None)

    erasure = Erasure(user="ann")
    add_tombstone(connection, erasure)
    assert samples.erase(connection, erasure) == {"candidates": 0, "samples": 1}
    assert releases.erase(connection, erasure) == {"released samples": 2, "amended versions": 2}
    first, second, third = releases.list_releases(connection)
    assert [each.status for each in (first, second, third)] == ["amended", "released", "amended"]
    assert first.content_hash == second.content_hash
    assert releases.release_samples(connection, first) == [other]
    for table in (samples.samples, samples.sample_history, releases.release_bodies):
        assert "tattoo" not in str(connection.execute(select(table)).all())

    asked_later = theirs.model_copy(update={"id": "c", "source_time": ago(-60)})
    assert samples.add_candidates(connection, [theirs, asked_later]) == 1


def test_a_version_that_was_tampered_with_is_refused(connection):
    release = releases.create_release(connection, [make_sample("a")], None, None)
    connection.execute(releases.release_bodies.update().values(body="{}"))
    with pytest.raises(RagmeterError, match="does not match its hash"):
        releases.release_samples(connection, release)
