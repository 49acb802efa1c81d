"""Small EPUB and PDF files, written out by hand."""

import zipfile


def write_epub(path, pages, nav="", ncx="", extra=None):
    """`pages` maps file names to bodies, in reading order. They are stored in the reverse order."""
    items = [
        f'<item id="{n}" href="{name}" media-type="application/xhtml+xml"/>' for n, name in enumerate(pages)
    ]
    files = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container">'
        '<rootfiles><rootfile full-path="book/book.opf"/></rootfiles></container>',
    }

    def xhtml(body):
        return (
            '<?xml version="1.0" encoding="utf-8"?><html xmlns="http://www.w3.org/1999/xhtml" '
            f'xmlns:epub="http://www.idpf.org/2007/ops">'
            f"<head><title/><style>p {{}}</style></head><body>{body}</body></html>"
        )

    if nav:
        items.append('<item id="nav" href="nav.xhtml" properties="nav" media-type="application/xhtml+xml"/>')
        files["book/nav.xhtml"] = xhtml(f'<nav epub:type="toc"><ol>{nav}</ol></nav>')
    if ncx:
        items.append('<item id="ncx" href="toc.ncx" media-type="application/x-dtbncx+xml"/>')
        files["book/toc.ncx"] = (
            f'<ncx xmlns="http://www.daisy.org/z3986/2005/ncx/"><navMap>{ncx}</navMap></ncx>'
        )
    spine = "".join(f'<itemref idref="{n}"/>' for n in range(len(pages)))
    files["book/book.opf"] = (
        '<package xmlns="http://www.idpf.org/2007/opf" xmlns:dc="http://purl.org/dc/elements/1.1/">'
        f"<metadata><dc:title>The Tide</dc:title></metadata><manifest>{''.join(items)}</manifest>"
        f"<spine>{spine}</spine></package>"
    )
    files |= {f"book/{name.replace('%20', ' ')}": xhtml(body) for name, body in reversed(pages.items())}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (files | (extra or {})).items():
            archive.writestr(name, content)
    return path


SCAN = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 /F /AHx ID 80> EI Q"


def line(text, y, x=72, size=10):
    return f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET\n"


def write_pdf(path, pages, bookmarks=(), encrypted=False):
    """`pages` are content streams, set in Courier; `bookmarks` are (page, title)."""
    first_mark = 5 + 2 * len(pages)
    kids = " ".join(f"{5 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R/Outlines 4 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Courier/Encoding/WinAnsiEncoding>>",
        f"<</First {first_mark} 0 R>>" if bookmarks else "<<>>",
    ]
    for n, content in enumerate(pages):
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]"
            f"/Resources<</Font<</F 3 0 R>>>>/Contents {6 + 2 * n} 0 R>>",
            f"<</Length {len(content)}>>stream\n{content}\nendstream",
        ]
    for n, (page, title) in enumerate(bookmarks):
        following = f"/Next {first_mark + n + 1} 0 R" if n + 1 < len(bookmarks) else ""
        objects.append(f"<</Title({title})/Parent 4 0 R/Dest[{5 + 2 * page} 0 R/Fit]{following}>>")
    text, offsets = "%PDF-1.4\n", ""
    for number, body in enumerate(objects, 1):
        offsets += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'cd' * 32}>>>/ID[<01><01>]"
    size = len(objects) + 1
    text += (
        f"xref\n0 {size}\n0000000000 65535 f \n{offsets}"
        f"trailer<</Size {size}/Root 1 0 R{lock * encrypted}>>\nstartxref\n{len(text)}\n%%EOF"
    )
    path.write_bytes(text.encode("cp1252"))
    return path
