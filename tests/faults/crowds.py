"""Many processes at once, and a clock that jumps."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from faults.rig import CLI, Writer

from memory_rlm.store import backups

_HOUR, _DAY = 3600, 86400


def together(tasks):
    with ThreadPoolExecutor(len(tasks)) as pool:
        for future in [pool.submit(task) for task in tasks]:
            future.result()


def writers(rig, commands, fronts, events):
    """Only every other one has a transcript, so that nothing can make up for the others' losses."""
    folders = [None, rig.box.transcripts_folder()]
    return [partial(Writer(rig, folders[n % 2]).by_command, events) for n in range(commands)] + [
        partial(Writer(rig, folders[n % 2]).by_front, events * 4) for n in range(fronts)
    ]


def crowd(rig):
    """32 writers begin a memory, beside an import, distillation, searches and explicit notes."""
    history = rig.history(300 * rig.size)

    def repeat(*arguments):
        for _ in range(rig.size):
            rig.run(CLI, *arguments)

    fronts = min(2 * rig.size, 6)
    others = [("import",), ("distill",), ("search", "refund", "--mode", "keyword")]
    tasks = writers(rig, 32 - fronts, fronts, 2 * rig.size)
    together([*tasks, rig.remember, *(partial(repeat, *each) for each in others)])
    rig.ledger.acknowledge(history)
    rig.check()
    rig.next_session()
    rig.check()


def crowd_beside_upkeep(rig):
    """Writers go on while the memory is restored, reindexed and cleared of a forgotten item."""
    rig.ledger.acknowledge(rig.history(100 * rig.size))
    rig.run(CLI, "import")
    rig.run(CLI, "backup")
    at_work = [True]

    def upkeep():
        try:
            doomed = json.loads(rig.run(CLI, "remember", "Soon to be forgotten", "--json"))["id"]
            for arguments in (["restore"], ["forget", doomed], ["index", "--rebuild"]):
                rig.run(CLI, *arguments)
        finally:
            at_work.clear()

    def write(writer):
        while at_work:
            writer.by_command(1)

    together([upkeep, *(partial(write, Writer(rig)) for _ in range(min(2 * rig.size, 4)))])
    rig.check()


def clock(rig):
    """It jumps by hours or years, either way, within sessions and between them."""
    folder = backups.folder_of(rig.box.project)
    jumps = [
        rig.random.choice([-1, 1]) * _HOUR * int(10 ** rig.random.uniform(0, 5))
        for _ in range(rig.size - 1)
    ]
    for jump in [400 * _DAY, -400 * _DAY, *jumps, 0]:
        writer = Writer(rig, rig.box.transcripts_folder())
        writer.by_command(3)
        rig.faults["FAULT_CLOCK"] = str(jump)
        writer.by_command(2)
        latest = Writer(rig)
        latest.by_command(1)
        briefing = rig.next_session()["hookSpecificOutput"]["additionalContext"]
        leading = re.search(r"\], session (\w{8}),", briefing)[1]
        assert leading == latest.session[:8], f"after a jump of {jump} s, an old session leads"
        newest = backups.listed(folder)[-1].path
        with open(newest, "rb") as file:
            assert max(rig.ledger.sent).encode() in file.read(), "the latest backup is an old one"
        rig.check()
