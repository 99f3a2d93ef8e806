"""The tables of outcomes, and the differences from the baseline."""

import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence

from paper_experiments.corpus.case import LAWLESS, OTHER, Outcome
from paper_experiments.corpus.errors import KINDS
from paper_experiments.corpus.running import Record
from paper_experiments.report import markdown_table

_UNDOUBTED = (Outcome.RIGHT, Outcome.INCOMPLETE, Outcome.UNREFUTED, Outcome.SURE_AND_WRONG)


def _call(record: Record) -> str:
    return record.name.split("/")[0]


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.1%}" if whole else ""


def _outcomes(title: str, groups: Mapping[str, Sequence[Record]]) -> str:
    seen = {record.outcome for records in groups.values() for record in records}
    shown = [outcome for outcome in Outcome if outcome in seen]
    rows = []
    for label, records in groups.items():
        if records:
            counts = Counter(record.outcome for record in records)
            doubted = counts[Outcome.RIGHT_DOUBTED]
            rows.append(
                [
                    label,
                    len(records),
                    *(counts[outcome] for outcome in shown),
                    _share(counts[Outcome.SURE_AND_WRONG], sum(counts[each] for each in _UNDOUBTED)),
                    _share(doubted, doubted + counts[Outcome.RIGHT]),
                    f"{sum(record.seconds for record in records):.0f}",
                ]
            )
    shares = ["Wrong, of the undoubted", "Doubted, of the right", "CPU s"]
    return markdown_table([title, "Cases", *(outcome.capitalize() for outcome in shown), *shares], rows)


def _lawless(groups: Mapping[str, Sequence[Record]]) -> str:
    rows = []
    for call, records in groups.items():
        if records:
            counts = Counter(record.outcome for record in records)
            sure, doubted = counts[Outcome.SURE_AND_WRONG], counts[Outcome.WRONG_DOUBTED]
            unanswered = len(records) - counts[Outcome.RIGHT] - sure - doubted
            share, seconds = _share(sure + doubted, len(records)), sum(each.seconds for each in records)
            rows.append([call, len(records), sure, doubted, unanswered, share, f"{seconds:.0f}"])
    header = ["A law, no doubt", "A law, doubted", "Refused, crash or out of time", "Any law", "CPU s"]
    return markdown_table(["Lawless data", "Cases", *header], rows)


def summary(records: Sequence[Record], *, by_error_and_call: bool = False) -> str:
    calls = list(dict.fromkeys(map(_call, records)))
    lawful = [record for record in records if record.error != LAWLESS]
    by_call = {call: [record for record in lawful if _call(record) == call] for call in calls}
    split = {f"{call}: errors": own for call, own in by_call.items()} if by_error_and_call else {}
    tables = [_outcomes("Call", by_call)]
    for title, own in ({"Errors": lawful} | split).items():
        tables.append(_outcomes(title, {k: [r for r in own if r.error == k] for k in (*KINDS, OTHER)}))
    lawless = [record for record in records if record.error == LAWLESS]
    tables.append(_lawless({call: [record for record in lawless if _call(record) == call] for call in calls}))
    return "\n\n".join(tables)


def described(record: Record, before: Record | None = None) -> str:
    change = f"{before.outcome} -> " if before else ""
    answer = textwrap.indent(record.answer, "    ")
    return f"{record.name}: {change}{record.outcome} ({record.seconds} s)\n{answer}"


def comparison(records: Sequence[Record], baseline: Mapping[str, Record]) -> str:
    pairs = [(record, baseline[record.name]) for record in records if record.name in baseline]
    changed = [described(now, before) for now, before in pairs if now.outcome != before.outcome]
    sides = {"baseline": [before for _, before in pairs], "now": [now for now, _ in pairs]}
    count = f"{len(changed)} of the {len(pairs)} cases that the baseline holds have another outcome."
    return "\n\n".join([*changed, count, _outcomes("Those cases, with the lawless", sides)])
