@import io.keelmq.client.TopicInfo
@param Visit visit
@param TopicPages.Listing page
@template.layout(visit = visit, section = "Topics", title = "Topics", actions = @`<a class="btn btn-primary" href="/topics/create">Create topic</a>`, content = @`
  @template.search(visit, "Search topics")
  <div id="live" class="panel">
    @if(page.topics().isEmpty())
      @template.empty(visit.has("search") ? "No topic matches" : "No topics yet", visit.has("search") ? "No name that you may see has this text in it." : "Create one, and send it a message.")
    @else
      <div class="table-responsive"><table class="table">
        <thead><tr><th>Name</th><th class="num">Queues</th><th>Shards</th><th>Retention</th></tr></thead>
        <tbody>
        @for(TopicInfo topic : page.topics())
          <tr>
            <td class="name"><a href="${Links.topic(topic.name())}">${topic.name()}</a></td>
            <td class="num">${Text.number(topic.queues())}</td>
            <td>${Text.some(TopicPages.shardsOf(topic), 4)}</td>
            <td>${TopicPages.describe(topic.retention())}</td>
          </tr>
        @endfor
        </tbody>
      </table></div>
    @endif
    @if(visit.has("after") || !page.next().isEmpty())
      <nav class="foot" aria-label="Pages">
        <span>In order of name</span>
        @if(visit.has("after"))<a class="btn btn-sm btn-plain" href="${visit.with("after", "")}">First</a>@endif
        @if(!page.next().isEmpty())<a class="btn btn-sm btn-plain" href="${visit.with("after", page.next())}">Next</a>@endif
      </nav>
    @endif
  </div>
`)
