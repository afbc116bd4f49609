# SPDX-License-Identifier: MIT
"""Runs on the host: judges the edits that were made in the guest, where an emulator would crawl."""

import os
import pickle
from pathlib import Path

from test_sites import assert_edits_are_sound, assert_the_judge_sees_bad_edits


def test_the_guests_edits_keep_the_programs_meaning():
    paths = list(Path(os.environ["GUEST_BUILD"], "out").glob("*.bodies"))
    assert paths, "the guest left no bodies"
    for path in paths:
        patched = pickle.loads(path.read_bytes())
        assert_edits_are_sound(patched, 1000)
        assert_the_judge_sees_bad_edits(patched)
