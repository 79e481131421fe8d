@import io.keelmq.client.KeyMatch
@param Visit visit
@param KeyPages.Search page
@template.topic(visit = visit, topic = page.topic(), tab = "find", content = @`
  <form class="filters" action="/topic/find">
    <input type="hidden" name="topic" value="${page.topic().name()}">
    <label class="wide">Key <input class="form-control" name="key" value="${visit.raw("key")}" required></label>
    <label>Since, in UTC <input class="form-control" type="datetime-local" step="1" name="since" value="${visit.text("since")}"></label>
    <label class="pb-2"><input class="form-check-input me-1" type="checkbox" name="hex" checked="${visit.has("hex")}"> The key is in hex</label>
    <button class="btn btn-plain">Find</button>
  </form>
  @for(KeyPages.Match match : page.matches())
    <section class="panel">
      <h2><a href="${match.message().url()}">Queue ${match.message().queue()}, offset ${Text.number(match.message().offset())}</a> <span class="note fw-normal ms-2">${Text.time(match.message().timestamp())} UTC</span></h2>
      <div class="evidence padded mt-0">
        <div><h4>Message</h4>@template.excerpt(match.message())</div>
        <div>
          <h4>What each group did with it</h4>
          <dl class="facts">
            @for(KeyMatch.Outcome outcome : match.groups())
              <dt><a href="${Links.group(outcome.group())}">${Text.line(outcome.group())}</a></dt>
              <dd>
                <span class="state ${KeyPages.colour(outcome.state())}">${Text.word(outcome.state())}${outcome.attempts() == 0 ? "" : " after " + Text.count(outcome.attempts(), "attempt")}</span>
                @if(outcome.detail() != null)<div class="mono quiet">${Text.line(outcome.detail())}</div>@endif
              </dd>
            @else
              <dt>No group reads this topic.</dt>
            @endfor
          </dl>
        </div>
      </div>
    </section>
  @else
    <div class="panel">
      @if(page.coverage().isEmpty())
        @template.empty("Where is my message?", "Give its key to find it and to see what each group did with it.")
      @else
        @template.empty("No message has this key", "A key must match exactly.")
      @endif
    </div>
  @endfor
  <p class="note">${page.coverage()}</p>
`)
