"""Replace the gh-pages branch with the built site, if it is a whole build of the last commit."""

import argparse
import html
import json
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

BRANCH = "gh-pages"
REQUIRED = [
    "index.html",
    ".nojekyll",
    "timings.json",
    "sources.json",
    "lectures/*.html",
    "notebooks/*.ipynb",
]
LINK = re.compile(r'<(?:a|img|link|script)\s(?:[^>]*?\s)?(?:href|src)="([^"]*)"')
LITTER = re.compile(r"(^|/)(\.|__pycache__/|_build/)|~$")  # left by systems, editors and builds
SYMLINK = "120000"  # Git's mode for one. Its blob is the target's name, and not its contents.


def missing(site: Path) -> list[str]:
    """The files that every site has, or that a page links to, and that are not there."""
    absent = {name: name for name in REQUIRED if not any(site.glob(name))}
    for page in sorted([*site.glob("[!.]*.html"), *site.glob("lectures/[!.]*.html")]):
        for link in LINK.findall(page.read_text(encoding="utf-8")):
            url = urlsplit(html.unescape(link))
            path = unquote(url.path)
            local = not (url.scheme or url.netloc or path.startswith("/"))
            if local and not (page.parent / path).exists():
                absent.setdefault(path, f"{path}, linked from {page.relative_to(site).as_posix()}")
    return list(absent.values())


def git(*arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], text=True).strip()


def not_as_committed(site: Path) -> list[str]:
    """The files that the build saw otherwise than HEAD has them. run/freshness.py lists them."""
    built = json.loads((site / "sources.json").read_bytes())["blobs"]
    tree = git("ls-tree", "-rz", "HEAD")
    committed = {}
    for mode, blob, name in re.findall(r"(\d+) blob (\w+)\t([^\0]+)", tree):
        committed[name] = built.get(name) if mode == SYMLINK else blob
    names = (name for name in sorted({*built, *committed}) if not LITTER.search(name))
    return [name for name in names if built.get(name) != committed.get(name)]


def custom_domain(remote: str) -> str:
    """GitHub keeps a custom domain in a file on the branch that we are about to replace."""
    if not git("ls-remote", remote, f"refs/heads/{BRANCH}"):
        return ""
    published = f"refs/remotes/{remote}/{BRANCH}"
    git("fetch", "--quiet", remote, f"+refs/heads/{BRANCH}:{published}")
    has_domain = git("ls-tree", "--full-tree", published, "CNAME")
    return git("show", f"{published}:CNAME") if has_domain else ""


def push(site: Path, remote: str) -> None:
    message = f"Publish the site from {git('rev-parse', '--short', 'HEAD')}"
    command = [sys.executable, "-m", "ghp_import", "--no-history", "--push"]
    command += ["--remote", remote, "--branch", BRANCH, "--message", message]
    if not (site / "CNAME").exists() and (domain := custom_domain(remote)):
        command += ["--cname", domain]
    result = subprocess.run([*command, str(site)], stderr=subprocess.PIPE, text=True)
    if result.returncode:
        cause = result.stderr.partition("Traceback (most recent call last)")[0] or result.stderr
        sys.exit(f"{cause.strip()}\nThe push failed, so nothing was published.")
    print(f"Pushed {site} to the {BRANCH} branch of {remote}.")


def request_pages_build(repository: str) -> None:
    """GitHub does not promise a Pages build after a push made with a workflow's token."""
    command = ["gh", "api", "--method", "POST", f"repos/{repository}/pages/builds"]
    result = subprocess.run(command, capture_output=True, text=True)
    # Usual on a first run, since Pages needs the branch. Any other 403 is a lack of permission.
    if re.search("does not have a GitHub Pages site|HTTP 404", result.stderr):
        print(f"::warning::Pages is off. In Settings > Pages, deploy from the branch {BRANCH}.")
    elif result.returncode:
        sys.exit(f"The site was pushed, but GitHub refused to deploy it: {result.stderr.strip()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", nargs="?", type=Path, default=Path("_build/html"))
    parser.add_argument("--remote", default="origin")
    parser.add_argument("--check", action="store_true", help="only check that the site is whole")
    parser.add_argument("--deploy", metavar="OWNER/REPO", help="ask Pages to deploy, using gh")
    args = parser.parse_args()

    if (partial := args.site / "partial.txt").exists():
        sys.exit(
            f"{partial.read_text('utf-8')}Build the whole site with 'make html' to publish it."
        )
    if absent := missing(args.site):
        listed = "".join(f"\n  {name}" for name in absent)
        sys.exit(f"{args.site} is not a whole site. Build it with 'make html'. It lacks:{listed}")
    if args.check:
        return
    try:
        if stale := not_as_committed(args.site):
            listed = "".join(f"\n  {name}" for name in stale)
            sys.exit(
                f"{args.site} was not built from what is committed. Commit your changes, "
                f"and run 'make html'. These differ:{listed}"
            )
        push(args.site, args.remote)
        if args.deploy:
            request_pages_build(args.deploy)
    except subprocess.CalledProcessError as error:
        sys.exit(f"'{' '.join(error.cmd)}' failed, so nothing was published.")
    except FileNotFoundError as error:
        sys.exit(f"{error.filename} is not installed.")


if __name__ == "__main__":
    main()
