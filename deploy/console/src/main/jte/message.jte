@param Visit visit
@param Excerpt page
@template.layout(visit = visit, section = "Topics", title = page.topic() + "/" + page.queue() + " at offset " + Text.number(page.offset()), actions = @`
  <a class="btn btn-plain" href="${Links.to("/topic", "topic", page.topic(), "queue", page.queue(), "from", "offset", "offset", page.offset())}">Browse from here</a>
`, content = @`
  <p class="intro">Sent to <a href="${Links.topic(page.topic())}">${page.topic()}</a> at ${Text.time(page.timestamp())} UTC · read from ${page.servedBy()}</p>
  <div class="panel padded">@template.excerpt(page)</div>
`)
