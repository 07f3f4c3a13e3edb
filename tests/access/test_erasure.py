"""`ragmeter forget` beside the running services, and then a replay of every topic."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import select

from ragmeter.models.dead_letter import DeadLetter
from ragmeter.sdk import Client
from ragmeter.store.database import open_database
from ragmeter.store.evaluation_tables import bodies
from ragmeter.store.evaluations import recent
from ragmeter.store.spans import spans, traces
from ragmeter.streams import topics
from tests.support import publish, read_topic, total, wait_for
from tests.support.spans import export, rag_trace

REVIEWER = ("kim", "to-review")
POLICY = "An order can be returned within 30 days of delivery."
QUESTIONS = {
    "ana": "Within how many days can my xylophone order be returned?",
    "bo": "주문한 상품은 며칠 안에 반품할 수 있나요?",
}
READERS = {
    "assembler": [topics.SPANS],
    "worker": [topics.INTERACTIONS],
    "monitor": [topics.EVALUATIONS, topics.FEEDBACK],
    "sampler": [topics.EVALUATIONS, topics.FEEDBACK],
    "console": [topics.CANDIDATES],
}


def catch_up(settings, web):
    for service, subscribed in READERS.items():
        url = f"{settings.own_url(getattr(settings.ports, service))}/metrics"
        written = sum(len(read_topic(settings, topic)) for topic in subscribed)

        def is_done(url=url, written=written):
            page = web.get(url, headers={"authorization": "Bearer to-scrape"}).text
            samples = [s for family in text_string_to_metric_families(page) for s in family.samples]
            return total(samples, "ragmeter_consumed_records_total") >= written

        wait_for(is_done, what=service)


def replay(settings, cli):
    letters = []
    for topic in topics.TOPICS:
        if topic is not topics.DEAD_LETTERS:
            records = read_topic(settings, topic)
            assert records, topic.name
            publish(settings, topic, records)
            where = {"topic": topic.name, "partition": 0, "offset": 0, "time": datetime.now(UTC)}
            letters += [
                DeadLetter(
                    **where, consumer="a", reason="b", key=topic.key(each), value=topic.encode(each)
                )
                for each in records
            ]
    publish(settings, topics.DEAD_LETTERS, letters)
    assert cli("dead-letters", "--resend").exit_code == 0


def test_a_user_is_erased_and_stays_so(live, cli, web):
    api = f"{live.console_url}/api/v1"
    client = Client(live.logger_url, "to-send", ca_file=live.access.ca_file)
    # A local time sent as UTC, from east of Greenwich.
    ahead = datetime.now(UTC) + timedelta(hours=9)
    for user, question in QUESTIONS.items():
        contexts = [{"id": "returns-1", "document_id": "returns", "text": POLICY}]
        id = client.log(question, POLICY, contexts, user=user, time=ahead)
        client.feedback(id, "thumbs_down", comment=question)
    client.flush(60)
    traced = export(*rag_trace(question="Is a xylophone fragile?", **{"user.id": "ana"}))
    headers = {"authorization": "Bearer to-send", "content-type": "application/x-protobuf"}
    web.post(f"{live.logger_url}/v1/traces", content=traced.SerializeToString(), headers=headers)

    def candidates():
        return web.get(f"{api}/samples", auth=REVIEWER).json()["samples"]

    wait_for(lambda: len(candidates()) == 3, what="the candidates")
    for each in candidates():
        if each["sample"]["question"] in QUESTIONS.values():
            review = {"revision": 1, "relevance_scores": {"returns-1": 3}}
            review["reference_answer"] = "30 days."
            url = f"{api}/samples/{each['sample']['id']}/approve"
            web.post(url, json=review, auth=REVIEWER).raise_for_status()
    assert cli("dataset", "release", "--name", "v1").exit_code == 0
    catch_up(live, web)

    def files():
        paths = [*live.home.glob("ragmeter.db*"), *live.home.glob("logs/*")]
        return b"".join(path.read_bytes() for path in paths)

    with closing(open_database(live)) as database:

        def questions():
            with database.read() as connection:
                return [each.interaction.question for each in recent(connection, 10)]

        with database.read() as connection:
            packed = set(connection.scalars(select(bodies.c.body)))
        assert b"xylophone" in files()

        (receipt,) = cli("forget", "--user", "ana", "--format", "jsonl").rows
        went = [receipt["erased"][name] for name in ("evaluations", "candidates", "samples")]
        assert (went, receipt["amended_versions"]) == ([2, 1, 1], ["v1"])
        assert b"xylophone" not in files()
        assert sum(body in files() for body in packed) == 1

        # An hour later the assembler no longer knows the trace.
        with database.write() as connection:
            connection.execute(spans.delete())
            connection.execute(traces.delete())
        replay(live, cli)
        catch_up(live, web)
        assert b"xylophone" not in files()
        assert (questions(), candidates()) == ([QUESTIONS["bo"]], [])
        # Kafka has her two evaluations and their replay: the worker made no more.
        users = [each.user for each in read_topic(live, topics.EVALUATIONS)]
        assert users.count(receipt["user"]) == 4
        assert cli("forget", "--user", "ana", "--dry-run").exit_code == 1

        client.log("May I come back?", user="ana")
        wait_for(lambda: "May I come back?" in questions(), what="a later question")
    (version,) = cli("dataset", "versions", "--format", "jsonl").rows
    assert (version["status"], version["samples"], version["erased_samples"]) == ("amended", 1, 1)
