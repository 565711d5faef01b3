from support.samples import BROKEN_TITLES, SOUND_TITLES, TIDY


def test_a_sound_change_runs_only_what_it_reaches(library):
    library.propose(SOUND_TITLES)
    ran = library.nox("touched")
    assert ran.green and ran.started == {TIDY: 1}
    assert "\n1 passed, 0 failed, 0 skipped\n" in ran.output


def test_a_broken_change_is_retried_once_and_probed_once(library):
    library.propose(BROKEN_TITLES)
    ran = library.nox("touched")
    assert not ran.green and ran.verdicts == {TIDY: "introduced"} and ran.started == {TIDY: 3}
    assert library.git("worktree", "list").count("\n") == 0 and not library.git("status", "--porcelain")
