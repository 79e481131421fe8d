@param MessagePages.Browse page
@param boolean live
<div class="panel">
  @if(page.messages().isEmpty())
    @template.empty(live ? "Waiting for messages" : "No messages here", live ? "They appear as they are sent." : "The line below says what was looked at.")
  @else
    <div class="table-responsive"><table class="table messages">
      <thead><tr><th class="minor">Time, UTC</th><th class="num minor">Queue</th><th class="num">Offset</th><th>Key</th><th class="rest">Body</th></tr></thead>
      <tbody>
      @for(Excerpt message : page.messages())
        <tr>
          <td class="minor">${Text.time(message.timestamp())}</td>
          <td class="num minor">${message.queue()}</td>
          <td class="num"><a href="${message.url()}">${Text.number(message.offset())}</a></td>
          <td class="mono key">${message.key()}</td>
          <td class="rest"><details><summary class="mono">${message.hasBody() ? message.preview() : "(no body)"}</summary>@template.excerpt(message)</details></td>
        </tr>
      @endfor
      </tbody>
    </table></div>
  @endif
  <div class="foot">
    <span id="coverage">${page.coverage()}</span>
    @if(live)<span class="state state-success">live</span>
    @elseif(!page.next().isEmpty())<a class="btn btn-sm btn-plain" href="${page.next()}">Next</a>@endif
  </div>
</div>
