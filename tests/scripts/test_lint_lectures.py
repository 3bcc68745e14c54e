from shell import script, write
from tiny_book import ROOT


def test_lecture_findings_name_the_line():
    template = (ROOT / "docs/lecture-template.md").read_text()
    cell = "```{code-cell} ipython3\n:tags: [hide-input]\n\n"
    cell += f"print(unknown)\nprint('{'x ' * 36}')\nlen( 'a' ) == 1\n```\n"
    lines = (template + cell).splitlines()
    write("good.md", template)
    write("bad.md", template + cell)
    write("prose.md", "# No code\n")
    result = script("lint_lectures", "good.md", "bad.md", "prose.md")
    line = lines.index("print(unknown)") + 1
    assert result.returncode == 1
    assert [found.split()[:2] for found in result.stdout.splitlines()] == [
        [f"bad.md:{line}:", "F821"],
        [f"bad.md:{line + 1}:", "E501"],
    ]


def test_the_linter_knows_the_names_that_a_lecture_reuses():
    template = (ROOT / "docs/lecture-template.md").read_text()
    header = template.split("\n\n")[0].replace("\n---", "\njaxprimer:\n  reuses: [base]\n---")
    text = f"{header}\n\n# Next\n\n```{{code-cell}} ipython3\nprint(jnp)\nprint(unknown)\n```\n"
    write("base.md", template)
    write("next.md", text)
    line = text.splitlines().index("print(unknown)") + 1
    found = script("lint_lectures", "next.md").stdout
    assert found == f"next.md:{line}: F821 Undefined name `unknown`\n"
