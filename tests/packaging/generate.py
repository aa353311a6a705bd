"""`make docs`: writes the files that are generated from the code."""

from tests.packaging import reference, schema


def main():
    schema.PATH.write_text(schema.text())
    pages = reference.pages()
    for page in reference.FOLDER.glob("*.md"):
        page.unlink()
    for name, text in pages.items():
        (reference.FOLDER / name).write_text(text)


if __name__ == "__main__":
    main()
