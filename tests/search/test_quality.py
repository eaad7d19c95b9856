"""The real model on real customers' messages: Banking77, by PolyAI (CC BY 4.0)."""

import csv

from explorer import load, search_precedents
from tests.builders.records import write_files


def test_the_first_precedent_is_right_for_banking77_and_dissent_is_not_buried(run, corpus, tmp_path):
    train, test = (
        list(csv.DictReader((corpus / "banking77" / name).read_text("utf-8").splitlines(True)))
        for name in ("train.csv", "test.csv")
    )
    log = [
        {"node_id": f"n{i}", "question": row["text"], "decision": row["category"]}
        for i, row in enumerate(train)
    ]
    queries = "\n".join(" ".join(row["text"].split()) for row in test)
    write_files(tmp_path, {"log.json": log, "queries.txt": queries})
    results = run("search", tmp_path / "log.json", "--queries", tmp_path / "queries.txt", "--json").json[
        "results"
    ]
    found = [result["hits"] for result in results]
    right = sum(hits[0]["choice"] == row["category"] for hits, row in zip(found, test, strict=True))
    assert right / len(test) >= 0.93

    for hits in found:
        scores, similarities = ([hit[key] for hit in hits] for key in ("score", "similarity"))
        assert [1, *scores] == sorted([1, *scores], reverse=True)
        assert similarities[1:] == sorted(similarities[1:], reverse=True)
        assert similarities[0] >= similarities[1] - 0.1


PARAPHRASES = (
    "my card never came in the post",
    "an unexplained £1 charge is on my bill",
    "how long does shipping to America take",
    "a thief took my card",
    "what does a SEPA payment cost",
    "the cash machine gave me less than I asked for",
    "still waiting for my virtual card",
    "there is a purchase on my card that was not me",
    "the ID check keeps failing",
    "I cannot remember my login code",
    "please undo what I just bought",
    "money sent a day ago has not shown up",
    "where did this money come from",
    "sending money to a different account failed",
    "five attempts at a simple transfer, is your service offline",
)


def test_a_paraphrase_finds_its_ticket_among_template_questions(corpus):
    case = load(corpus / "records" / "triage-a.jsonl")
    firsts = [search_precedents(case, paraphrase)[0] for paraphrase in PARAPHRASES]
    tickets = [f"ticket-{number:02}" for number in range(16) if number != 9]
    assert [hit.graph for hit in firsts] == tickets
    assert all(hit.similar for hit in firsts)
