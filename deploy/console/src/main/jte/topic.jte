@param Visit visit
@param io.keelmq.client.TopicInfo topic
@param String tab
@param gg.jte.Content content
@template.layout(visit = visit, section = "Topics", title = topic.name(), actions = @`
  <a class="btn btn-primary" href="${Links.to("/topic/send", "topic", topic.name())}">Send a message</a>
  <a class="btn btn-plain" href="${Links.to("/topic/expand", "topic", topic.name())}">Expand</a>
  <a class="btn btn-plain" href="${Links.to("/topic/retention", "topic", topic.name())}">Retention</a>
  <a class="btn btn-plain risky" href="${Links.to("/topic/delete", "topic", topic.name())}">Delete</a>
`, content = @`
  <p class="intro">${Text.count(topic.queues(), "queue")} on ${Text.some(TopicPages.shardsOf(topic), 4)} · retention: ${TopicPages.describe(topic.retention())}</p>
  <nav class="tabs" aria-label="Views of the topic">
    @template.tab(tab.equals("messages"), "Messages", Links.topic(topic.name()))
    @template.tab(tab.equals("tail"), "Live tail", Links.to("/topic", "topic", topic.name(), "from", "live"))
    @template.tab(tab.equals("find"), "Find by key", Links.to("/topic/find", "topic", topic.name()))
    @template.tab(tab.equals("scheduled"), "Scheduled", Links.to("/topic/scheduled", "topic", topic.name()))
    @template.tab(tab.equals("prepared"), "Prepared", Links.to("/topic/prepared", "topic", topic.name()))
    @template.tab(tab.equals("queues"), "Queues", Links.to("/topic/queues", "topic", topic.name()))
  </nav>
  ${content}
`)
