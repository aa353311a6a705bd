"""`make docs`: writes the files that are generated from the code."""

from tests.packaging import reference, schema, support_table


def main():
    schema.PATH.write_text(schema.text())
    support_table.PAGE.write_text(support_table.page())
    pages = reference.pages()
    for name in reference.written():
        (reference.FOLDER / name).unlink()
    for name, text in pages.items():
        (reference.FOLDER / name).write_text(text)


if __name__ == "__main__":
    main()
