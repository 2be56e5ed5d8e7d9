"""The documents' links lead somewhere, and the README leads to every page."""

import re

import support

SOURCE = support.given("source")


def targets(page):
    links = re.findall(
        r"\]\(([^)#:\s]+)(?:#[^)]*)?\)", re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.DOTALL)
    )
    return {(page.parent / link).resolve() for link in links}


def anchors(page):
    titles = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


class Links(support.Case):
    def test_every_link_leads_to_a_file(self):
        for page in [*SOURCE.glob("*.md"), *SOURCE.glob("docs/*.md")]:
            self.assertEqual([path for path in targets(page) if not path.exists()], [], page.name)

    def test_every_anchor_leads_to_a_heading(self):
        for page in [*SOURCE.glob("*.md"), *SOURCE.glob("docs/*.md")]:
            for name, anchor in re.findall(r"\]\(([\w./-]*)#([^)\s]+)\)", page.read_text("utf-8")):
                self.assertIn(anchor, anchors(page.parent / name if name else page), page.name)

    def test_the_readme_lists_every_page(self):
        self.assertEqual({page.resolve() for page in SOURCE.glob("docs/*.md")} - targets(SOURCE / "README.md"), set())


if __name__ == "__main__":
    support.main()
