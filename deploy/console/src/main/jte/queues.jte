@param Visit visit
@param TopicPages.Queues page
@template.topic(visit = visit, topic = page.topic(), tab = "queues", content = @`@template.live(url = visit.with(), every = "5s", content = @`
  <div class="panel">
    <div class="table-responsive"><table class="table even">
      <thead><tr><th>Queue</th><th>Shard</th><th class="num">Earliest offset</th><th class="num">End offset</th><th class="num">Messages</th></tr></thead>
      <tbody>
      @for(TopicPages.QueueRow row : page.rows())
        <tr>
          <td><a href="${Links.to("/topic", "topic", page.topic().name(), "queue", row.queue())}">${row.queue()}</a></td>
          <td>${row.shard()}</td>
          @if(row.offsets() == null)
            <td class="num" colspan="3"><span class="state state-danger">its shard has no master</span></td>
          @else
            <td class="num">${Text.number(row.offsets().earliest())}</td>
            <td class="num">${Text.number(row.offsets().end())}</td>
            <td class="num">${page.topic().retention().compact() ? "up to " : ""}${Text.number(row.offsets().end() - row.offsets().earliest())}</td>
          @endif
        </tr>
      @endfor
      </tbody>
    </table></div>
    @template.paging(visit, page.paging())
  </div>
`)`)
