@import io.keelmq.client.PendingMessage
@param Visit visit
@param SchedulePages.Listing page
@template.topic(visit = visit, topic = page.topic(), tab = page.prepared() ? "prepared" : "scheduled", content = @`@template.live(url = visit.with(), every = "5s", content = @`
  <div class="panel">
    @if(page.messages().isEmpty())
      @template.empty(page.prepared() ? "No prepared messages" : "No scheduled messages", page.prepared() ? "One is listed here until it is committed or rolled back." : "One is listed here until it is due.")
    @else
      <div class="table-responsive"><table class="table messages">
        <thead><tr><th>${page.prepared() ? "Prepared" : "Due"}, UTC</th><th>Id</th><th class="num minor">Queue</th><th class="minor">Key</th><th class="rest">Body</th><th></th></tr></thead>
        <tbody>
        @for(PendingMessage message : page.messages())
          <tr>
            <td>${Text.time(message.time())}</td>
            <td class="mono key">${message.id() == null ? "" : Text.line(message.id())}</td>
            <td class="num minor">${message.queue()}</td>
            <td class="mono key minor">${message.key() == null ? "" : Body.preview(message.key(), 128)}</td>
            <td class="mono key rest" title="${Text.bytes(message.bodyBytes())}">${Body.preview(message.bodyStart(), 160)}</td>
            <td class="num">
              @if(message.id() == null)
                <span class="quiet">no id to cancel it by</span>
              @elseif(page.prepared())
                <a class="btn btn-sm btn-plain" href="${Links.to("/topic/prepared/commit", "topic", message.topic(), "id", message.id())}">Commit</a>
                <a class="btn btn-sm btn-plain risky" href="${Links.to("/topic/prepared/rollback", "topic", message.topic(), "id", message.id())}">Roll back</a>
              @else
                <a class="btn btn-sm btn-plain risky" href="${Links.to("/topic/scheduled/cancel", "topic", message.topic(), "id", message.id())}">Cancel</a>
              @endif
            </td>
          </tr>
        @endfor
        </tbody>
      </table></div>
      <div class="foot"><span>${page.summary()}</span>@if(!page.next().isEmpty())<a class="btn btn-sm btn-plain" href="${page.next()}">Next</a>@endif</div>
    @endif
  </div>
`)`)
