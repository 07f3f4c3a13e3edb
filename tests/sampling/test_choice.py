"""What the sampler groups, and what it picks, with the real embedding model."""

import pytest

from ragmeter.sampling.choice import choose
from ragmeter.sampling.known import known_samples
from ragmeter.sampling.meaning import Reader
from ragmeter.sampling.topic import Topic
from ragmeter.sampling.topics import DAY, Topics, is_worth_counting
from ragmeter.settings.golden import SamplerSettings
from tests.support.samples import QUESTIONS, asked, make_sample


@pytest.fixture(scope="module")
def reader(models):
    return Reader(models.embedding)


@pytest.fixture
def pick(reader):
    def pick(evaluations, count=100, samples=()):
        topics = Topics(SamplerSettings(), reader)
        topics.observe(evaluations, now=0)
        return choose(topics, known_samples(reader, samples), count)

    return pick


def texts(choices):
    return [choice.topic.question.text for choice in choices]


@pytest.mark.parametrize(
    "pair",
    [
        ("How do I reset my password?", "I forgot my password, how to reset it?"),
        ("How do I reset my password?", "HOW DO I RESET MY PASSWORD"),
        ("How do I reset my password?", "how do i reset my pasword"),
        ("How do I change my PIN?", "How do I modify my pin?"),
        ("Can I return it after 2 weeks?", "Can I return it after two weeks?"),
        ("Change my email to [EMAIL_0a1b2c3d]", "Change my email to [EMAIL_99887766]"),
        ("비밀번호를 어떻게 바꾸나요?", "비밀번호는 어떻게 변경하나요?"),
    ],
)
def test_paraphrases_make_one_candidate(pick, pair):
    (choice,) = pick(list(map(asked, pair)))
    assert choice.selection.interactions == 2


@pytest.mark.parametrize(
    "pair",
    [
        ("What was the revenue in 2023?", "What was the revenue in 2024?"),
        ("Is a 5 kg parcel free to send?", "Is a 50 kg parcel free to send?"),
        ("What does Plan A include?", "What does Plan B include?"),
        ("Do you deliver to Austria?", "Do you deliver to Australia?"),
        ("refund policy for customers in germany", "refund policy for customers in france"),
        ("When was the company founded?", "Where was the company founded?"),
        ("How do I turn notifications on?", "How do I turn notifications off?"),
        ("2023년 연차는 며칠인가요?", "2024년 연차는 며칠인가요?"),
        ("서울 지점 영업시간이 어떻게 되나요?", "부산 지점 영업시간이 어떻게 되나요?"),
    ],
)
def test_another_number_or_name_is_another_question(pick, pair):
    assert sorted(texts(pick(list(map(asked, pair))))) == sorted(pair)
    assert texts(pick([asked(pair[0])], samples=[make_sample("s", pair[1])])) == [pair[0]]


@pytest.mark.parametrize("status", ["candidate", "approved", "rejected"])
def test_a_paraphrase_of_any_sample_is_not_proposed(pick, status):
    sample = make_sample("s", "How can I reset my password", review_status=status)
    assert texts(pick([asked(QUESTIONS[0]), asked(QUESTIONS[1])], samples=[sample])) == [
        QUESTIONS[1]
    ]


def test_tenants_and_scopes_are_never_mixed(pick):
    traffic = [asked(QUESTIONS[0], tenant=tenant) for tenant in ("a", "b", "b", "c", None)]
    traffic.append(asked(QUESTIONS[0], tenant="b", interaction={"scope": {"project": "p"}}))
    choices = pick(traffic, samples=[make_sample("s", QUESTIONS[0], tenant="c")])
    found = [(c.topic.question.tenant or "", c.selection.interactions) for c in choices]
    assert sorted(found) == [("", 1), ("a", 1), ("b", 1), ("b", 2)]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (QUESTIONS[1], QUESTIONS[3]),
        ("What is the upload limit on the Starter plan?", "What is the price of the Starter plan?"),
    ],
)
def test_a_follow_up_means_what_its_history_makes_it(pick, one, other):
    def follow_up(earlier):
        history = {"history": [{"role": "user", "content": earlier}]}
        return asked("What about the Plus plan?", question_type="follow_up", interaction=history)

    traffic = [follow_up(each) for each in (one, other, other.lower())]
    assert [choice.selection.interactions for choice in pick(traffic)] == [2, 1]


def test_many_users_outweigh_one_who_repeats(pick):
    traffic = [asked(QUESTIONS[0], user="bot") for _ in range(50)]
    traffic += [asked(QUESTIONS[1], user=f"u{number}") for number in range(4)]
    first, second = pick(traffic)
    assert (first.topic.question.text, first.selection.users) == (QUESTIONS[1], 4)
    assert first.selection.traffic_share == pytest.approx(4 / 54)
    assert "popular" in first.selection.reasons
    assert "popular" not in second.selection.reasons


def test_a_failure_comes_first(pick):
    (choice,) = pick([asked(each, faithful=each != QUESTIONS[4]) for each in QUESTIONS], 1)
    assert choice.topic.question.text == QUESTIONS[4]
    assert "failure" in choice.selection.reasons


def test_a_type_that_the_dataset_lacks_comes_first(pick):
    samples = [make_sample(f"s{number}", question_type="conditional") for number in range(20)]
    traffic = [asked(each) for each in QUESTIONS[:5]] + [asked(QUESTIONS[6], question_type="mine")]
    (choice,) = pick(traffic, 1, samples)
    assert choice.topic.question_type == "mine"
    assert "rare_type" in choice.selection.reasons


def test_what_no_sample_is_near_comes_first(pick):
    traffic = [asked("What was the revenue in 2024?") for _ in range(3)] + [asked(QUESTIONS[1])]
    sample = make_sample("s", "What was the revenue in 2023?")
    assert texts(pick(traffic, 1, [sample])) == [QUESTIONS[1]]


def test_memory_is_bounded_and_keeps_what_is_asked_again(reader):
    topics = Topics(SamplerSettings(topics=10), reader)
    for number in range(30):
        topics.observe([asked(f"Where is order {number}?"), asked(QUESTIONS[0])], now=number)
    assert len(topics.topics) == len(topics.changes.examples) == 10
    assert max(topic.interactions for topic in topics.topics) == 30

    topics.forget_stale(now=14 * DAY + 28.5)
    assert {topic.question.text for topic in topics.topics} == {"Where is order 29?", QUESTIONS[0]}
    assert topics.observe([asked("Where is order 29?")], 0)[0] in topics.changes.examples
    assert len(topics.topics) == 2


def test_the_example_is_the_one_that_leaves_least_work(reader):
    topics = Topics(SamplerSettings(), reader)
    tiers = ("screen", "full", "screen", "full")
    topics.observe([asked(QUESTIONS[0], id=str(n), tier=tier) for n, tier in enumerate(tiers)], 0)
    assert [example.id for example in topics.changes.examples.values()] == ["1"]


def test_runs_and_greetings_are_not_counted():
    assert is_worth_counting(asked("refund"))
    assert is_worth_counting(asked("refund", interaction={"traffic": "backfill"}))
    assert not is_worth_counting(asked("refund", interaction={"traffic": "run"}))
    assert not is_worth_counting(asked("thank you!", status="no_claims"))


def test_users_are_counted_in_bounded_space():
    topic = Topic(id=1, question={"text": "q"}, question_type="t")
    for number in range(6000):
        topic.count(f"user-{number % 2000}", 0, 0)
    assert len(topic.user_hashes) == 64
    assert topic.users == pytest.approx(2000, rel=0.3)
