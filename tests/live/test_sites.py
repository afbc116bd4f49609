# SPDX-License-Identifier: MIT
"""Site recognition on a real application's bodies, judged from outside jitctl."""

import bisect
import random
from collections import Counter

import pytest

from emulator import judge
from harness import TIER3, Jitctl, Jvm, application
from inside import patch_all
from isas import HOST

pytestmark = pytest.mark.needs("patching")

TRIALS = 250


@pytest.fixture(scope="module")
def patched(jdk):
    # The small heap keeps the heap base at 0, as the emulator has it.
    flags = [TIER3, *HOST.vm_flags, "-Xmx512m"]
    with Jitctl() as jitctl, Jvm(jdk, application(jdk), flags, [1]) as jvm:
        jvm.run_operations(20)
        jvm.ask("pause")
        return patch_all(jitctl, jvm)[1]


def trial(body, edit, seed, edited=None):
    start = max(where for where, _, _ in body.references if where < edit.address)
    profiles = {base: size for _, base, size in body.references}
    return judge(
        body.isa,
        body.original,
        edited or body.edited,
        body.address,
        body.pool,
        start,
        profiles,
        seed,
    )


def sample_edits(patched, count, wanted=lambda body, edit: True):
    pairs = [(body, edit) for body in patched for edit in body.edits if wanted(body, edit)]
    return random.Random(1).sample(pairs, min(count, len(pairs)))


def test_edits_cover_the_references_and_keep_the_programs_meaning(patched):
    assert_edits_are_sound(patched, TRIALS)
    assert_the_judge_sees_bad_edits(patched)


def assert_edits_are_sound(patched, trials):
    covered = total = 0
    for body in patched:
        starts = [where for where, _, _ in body.references]
        covered += len({bisect.bisect(starts, edit.address) for edit in body.edits})
        total += len(starts)
    assert total > 5000
    assert covered >= 0.98 * total

    pairs = sample_edits(patched, trials)
    verdicts = Counter(trial(body, edit, seed) for seed, (body, edit) in enumerate(pairs))
    assert set(verdicts) <= {"same", "undecided"}
    assert verdicts["same"] >= 0.8 * trials


def assert_the_judge_sees_bad_edits(patched):
    """Makes jumps also skip the register move or the branch that they land on.

    Many a move is dead, and a branch is not taken half of the time, so not all of those are bad:
    about one move in eight is, and the sample is large enough for that to show every time.
    """

    def overshoot(body, edit):
        return body.isa.overshoot(body.original, edit.address - body.address, edit.edited)

    for kind in ("move", "branch"):
        pairs = sample_edits(patched, TRIALS, lambda body, edit: overshoot(body, edit)[0] == kind)
        caught = 0
        for seed, (body, edit) in enumerate(pairs):
            at, (_, further) = edit.address - body.address, overshoot(body, edit)
            broken = body.edited[:at] + further + body.edited[at + len(further) :]
            caught += trial(body, edit, seed, broken).startswith("it ")
        least = max(3, 0.05 * len(pairs))
        assert caught >= least, f"only {caught} of {len(pairs)} were caught at a {kind}"
