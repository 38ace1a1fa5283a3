"""Sentence boundaries beside pySBD: the golden rules, and F1 and speed on legal decisions."""

import json
import time

from benchmarks.shared import DATA, SCRATCH, read_bytes, report, run_peer, share
from filingloop.documents.sentences import split_sentences

Case = tuple[str, str, set[int]]  # language, text, where its sentences end


def golden_rules() -> list[Case]:
    cases = []
    for path in (DATA / "sbd_golden_rules").iterdir():
        for case in map(json.loads, read_bytes(path).splitlines()):
            ends = [0]
            for sentence in case["sentences"]:
                ends.append(case["text"].index(sentence, ends[-1]) + len(sentence))
            cases.append((case["lang"], case["text"], set(ends[1:])))
    return cases


def decisions() -> list[Case]:
    return [
        ("en", each["text"], {len(each["text"][: span["end"]].rstrip()) for span in each["annotations"]})
        for path in sorted((DATA / "sbd_legal").iterdir())
        for each in json.loads(read_bytes(path)).values()
    ]


def scores(cases: list[Case], found: list[list[int]]) -> dict[str, float]:
    pairs = [(set(ends), gold) for ends, (_, _, gold) in zip(found, cases, strict=True)]
    f1 = share(2 * sum(len(ends & gold) for ends, gold in pairs), sum(len(ends) + len(gold) for ends, gold in pairs))
    return {"texts_all_right": sum(ends == gold for ends, gold in pairs), "f1": f1}


def main() -> None:
    SCRATCH.mkdir(parents=True, exist_ok=True)
    for name, cases in (("golden rules", golden_rules()), ("legal", decisions())):
        started = time.process_time()
        ours = [[sentence.end for sentence in split_sentences(text)] for _, text, _ in cases]
        seconds = time.process_time() - started
        (SCRATCH / "texts.json").write_text(json.dumps([case[:2] for case in cases]))
        peer_seconds, printed = run_peer("pysbd", [SCRATCH / "texts.json"])
        theirs = scores(cases, json.loads(printed))
        report(
            name,
            texts=len(cases),
            filingloop=scores(cases, ours),
            pysbd=theirs,
            times_faster=round(peer_seconds / seconds),
        )


if __name__ == "__main__":
    main()
