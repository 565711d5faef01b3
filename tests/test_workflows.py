"""The workflows that init writes, read as text and by the linters. test_act.py runs them."""

import re
import subprocess
from pathlib import Path

import pytest
from support import needs
from support.adopting import SOURCE, command, workflow
from support.checkout import TOOLS

OURS = Path(__file__).parents[1]
SETTINGS = """
runs_on = ["self-hosted", "linux"]
promote = { branches = ["c++", "beta/1", "main"], cutoff = "Sunday 23:30 Asia/Tokyo", release_wait = "2h" }
lanes.fuzz = { run = "fuzz", schedule = "0 3 * * 1" }
lanes.soak = { run = "soak", schedule = "0 3 * * 1" }
lanes.smoke = { run = "smoke", schedule = "30 4 * * *" }
"""
# The files of each kind of project, and the folder that it is in.
KINDS = {
    "python": ({"pyproject.toml": "[project]\nname = 'lending'\n"}, ""),
    "go": ({"go.mod": "module lending\n"}, ""),
    "unusual": ({"a b/ci-tasks.toml": SETTINGS, ".gitmodules": "", ".gitattributes": "*.bin filter=lfs"}, "a b"),
}


@pytest.fixture
def adopt(empty):
    def adopt(kind):
        files, folder = KINDS[kind]
        empty.commit(files)
        empty.git("branch", "dev")
        empty.git("branch", "staging")
        assert command(empty, "init", "--source", SOURCE, folder=folder).code == 0
        return empty

    return adopt


def tree(root):
    files = (path for path in (root / ".github").rglob("*") if path.is_file())
    return {path.relative_to(root / ".github").as_posix(): path.read_text(encoding="utf-8") for path in files}


def jobs(project):
    """(file, job id) → job; a composite action counts as one."""
    found = {}
    for name in (name for name in tree(project.root) if name.startswith(("workflows/", "actions/"))):
        document = workflow(project, name)
        found |= {(Path(name).name, key): job for key, job in document.get("jobs", {}).items()}
        found |= {(name, "runs"): document["runs"]} if "runs" in document else {}
    return found


def using(project, action):
    return [
        (where, step)
        for where, job in jobs(project).items()
        for step in job.get("steps", ())
        if action in step.get("uses", "")
    ]


def test_our_own_github_folder_is_what_init_writes(empty):
    empty.commit({name: (OURS / name).read_bytes() for name in ("pyproject.toml", "noxfile.py")})
    assert command(empty, "init", "--source", ".").code == 0 and not empty.git("diff")
    assert tree(OURS) == tree(empty.root), "delete .github/, and run ci-tasks init --source ."
    legs = empty.nox("full", "--plan").report["legs"]
    assert {"rest-ubuntu-latest", "rest-macos-latest", "rest-windows-latest"} <= {leg["name"] for leg in legs}


@pytest.mark.parametrize("kind", [*KINDS, "ours"])
@pytest.mark.parametrize("linter", ["actionlint", "zizmor"])
def test_the_linters_find_nothing(adopt, kind, linter):
    root = OURS if kind == "ours" else adopt(kind).root
    if linter == "zizmor":
        arguments = [TOOLS / "zizmor", "--offline", "--strict-collection", ".github"]
    else:
        arguments = [needs.program("actionlint"), *root.glob(".github/workflows/*")]
    done = subprocess.run(arguments, cwd=root, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("kind", KINDS)
def test_what_holds_for_every_job(adopt, kind):
    project = adopt(kind)
    writers = set()
    for where, job in jobs(project).items():
        writers |= {(*where, scope) for scope, level in job.get("permissions", {}).items() if level == "write"}
        assert "timeout-minutes" in job or "runs-on" not in job
        for step in job.get("steps", ()):
            assert "${{" not in step.get("run", "")
            assert re.fullmatch(r"\./.*|[\w/-]+@[0-9a-f]{40}", step.get("uses", "./"))
    assert writers - {("release.yml", "pypi", "id-token")} == {
        ("ci.yml", "check", "issues"),
        ("ci-full.yml", "full-tests", "issues"),
        ("promote-staging.yml", "full", "issues"),
        ("release.yml", "publish", "contents"),
    }
    assert {where for where, _ in using(project, "project-setup")} == {
        *(("ci.yml", "light"), ("ci.yml", "legs"), ("ci-full.yml", "legs")),
        *(("lanes.yml", "lane"), ("release.yml", "build")),
    }
    # A second job of a required name would pass for the first, even if it was skipped.
    names = [job.get("name") for job in jobs(project).values()]
    assert names.count("check") == names.count("full tests") == 1


def test_the_gates_cannot_be_skipped_or_cancelled_into_a_pass(adopt):
    project = adopt("python")
    ci, full = (workflow(project, f"workflows/{name}.yml") for name in ("ci", "ci-full"))
    for document, last in ((ci, "check"), (full, "full-tests")):
        assert document["permissions"] == {} and "paths" not in str(document["on"])
        assert document["jobs"][last]["if"] == "always()"
        assert {*document["jobs"][last]["needs"], last} == document["jobs"].keys()
        assert document["jobs"]["legs"]["strategy"]["fail-fast"] == "false"
        assert document["jobs"]["legs"]["timeout-minutes"] == "60" and "token" not in str(document["jobs"]["legs"])
        assert document["concurrency"]["cancel-in-progress"] == "${{ github.event_name == 'pull_request' }}"
    assert "github.sha" in ci["concurrency"]["group"]
    assert ci["on"].keys() == {"pull_request", "push", "merge_group"}
    assert {"synchronize", "labeled", "unlabeled"} <= set(ci["on"]["pull_request"]["types"])
    assert full["on"].keys() == {"pull_request", "push", "schedule", "workflow_dispatch", "workflow_call"}
    assert full["on"]["schedule"] == [{"cron": "0 9 * * *"}]


@pytest.mark.parametrize("kind", ["python", "go"])
def test_only_trunk_pushes_save_caches_and_only_the_nightly_run_its_recording(adopt, kind):
    project = adopt(kind)
    for (file, _), step in using(project, "actions/cache/save"):
        event = "schedule" if "recording" in step["with"]["path"] else "push"
        assert step["if"].startswith(f"always() && github.event_name == '{event}'")
        assert file == {"push": "ci.yml", "schedule": "ci-full.yml"}[event]
    assert not using(project, "actions/cache@")
    assert not any("sha" in step["with"]["key"] for _, step in using(project, "actions/cache/"))


def test_go_has_its_own_caches_and_a_cross_build(adopt):
    project = adopt("go")
    [(_, setup)] = using(project, "setup-go")
    assert setup["with"] == {"go-version-file": "go.mod", "cache": "false"}
    keys = {step.get("id"): step["with"]["key"] for _, step in using(project, "cache/restore")}
    assert "hashFiles('go.sum')" in keys["modules"] and re.search(r"inputs\.cache.*inputs\.day", keys["builds"])
    savers = [where for where, step in using(project, "cache/save") if "modules" in step["with"]["path"]]
    assert savers == [("ci.yml", "light")]
    assert {("ci.yml", "legs"), ("ci-full.yml", "legs")} <= {where for where, _ in using(project, "actions/go")}
    assert workflow(project, "actions/go/action.yml")["runs"]["steps"][-1]["run"] == "go mod download"
    assert not using(project, "pypi")


def test_the_settings_reach_the_workflows(adopt):
    project = adopt("unusual")
    ci, lanes, promote = (workflow(project, f"workflows/{name}.yml") for name in ("ci", "lanes", "promote-staging"))
    assert ci["on"]["push"]["branches"] == [r"c\+\+"] and ci["jobs"]["check"]["runs-on"] == ["self-hosted", "linux"]
    assert ci["defaults"]["run"]["working-directory"] == "a b"
    assert ci["jobs"]["legs"]["steps"][0]["with"].items() >= {"submodules": "recursive", "lfs": "true"}.items()
    assert lanes["on"]["schedule"] == [{"cron": "0 3 * * 1"}, {"cron": "30 4 * * *"}]
    evidence = lanes["jobs"]["lane"]["steps"][-1]["with"]
    assert evidence["retention-days"] == "30" and evidence["path"] == "a b/.nox/ci-tasks/logs/manual"
    assert promote["on"]["schedule"] == [{"cron": "47 14 * * 0"}]
    assert int(promote["jobs"]["promote"]["timeout-minutes"]) > 120
