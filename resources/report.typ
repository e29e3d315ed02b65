// Lays out the blocks of blocks.json. Their text is data here, and is never read as markup.
#let (fonts, blocks) = json("blocks.json")
#let picture_scale = float(sys.inputs.picture_scale)
#let (grey, rule, tint) = (rgb("#586474"), rgb("#d8dee6"), rgb("#eef4f9"))

#set document(title: blocks.first().text.text, date: none)
#set page(
  "a4",
  margin: 16mm,
  footer: context align(right, text(7pt, grey)[Bandwatch report, page #counter(page).display()]),
)
#set text(8.5pt, font: fonts, hyphenate: false, top-edge: 0.8em, bottom-edge: -0.2em)
#set par(leading: 0.4em, spacing: 0.9em)
#show heading: it => block(
  above: 16pt,
  below: 7pt,
  sticky: true,
  text((18pt, 13pt, 10pt).at(it.level - 1), it.body),
)

// A word too long for its place may break anywhere.
#let written(given, longest: 70) = {
  show regex("[!-~]{" + str(longest) + ",}"): it => it.text.clusters().map(box).join()
  set text(dir: rtl) if given.is_rtl
  align(left, par(given.text))
}

#let laid_out(it) = if it.kind == "Heading" {
  heading(level: it.level, it.text.text)
} else if it.kind == "Text" and it.is_lead {
  block(width: 100%, fill: tint, inset: 7pt, text(10.5pt, written(it.text)))
} else if it.kind == "Text" {
  written(it.text)
} else if it.kind == "Facts" {
  let cells = it.pairs.pairs().map(((name, value)) => (text(grey, name), written(value)))
  grid(columns: (1fr, 3.6fr), row-gutter: 4pt, ..cells.flatten())
} else if it.kind == "Table" {
  set text(7pt)
  table(
    columns: it.widths.map(width => width * 1fr),
    inset: 2.5pt,
    stroke: (bottom: 0.4pt + rule),
    fill: (_, row) => if row == 0 { tint },
    table.header(..it.header.map(cell => strong(cell.text))),
    ..it.rows.flatten().map(cell => written(cell, longest: 16)),
  )
} else {
  block(breakable: false, width: 100%, {
    align(center, image(it.png, width: picture_scale * 100%, alt: it.caption.text))
    block(above: 3pt, text(7pt, grey, written(it.caption)))
  })
}

#for (it, next) in blocks.zip(blocks.slice(1) + (blocks.first(),)) {
  // What describes a picture stays on its page.
  if it.kind in ("Facts", "Text") and next.kind == "Picture" {
    block(sticky: true, laid_out(it))
  } else {
    laid_out(it)
    if it.kind != "Heading" [#metadata(it.kind) <end>]
  }
}

// How far down the emptiest page is filled. One that a table runs on from is full.
#context {
  let ends = query(<end>).map(end => (kind: end.value, ..end.location().position()))
  let breaks = ends.windows(2).filter(((one, next)) => next.page > one.page and next.kind != "Table")
  let lowest = (..breaks.map(pair => pair.first()), ends.last()).map(end => end.y / page.height)
  [#metadata(calc.min(..lowest)) <filled>]
}
