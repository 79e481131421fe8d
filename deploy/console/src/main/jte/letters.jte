@param Visit visit
@param DeadLetterPages.Listing page
@template.groupFrame(visit = visit, group = page.group(), tab = "letters", content = @`
  @if(page.letters().isEmpty())
    <div class="panel">@template.empty("No dead letters", "A message lands here when a handler gives up on it, or when it is skipped.")</div>
  @else
    !{long total = Math.max(page.total(), page.letters().size());}
    <form class="panel" action="/group/redrive">
      <input type="hidden" name="group" value="${page.group()}">
      <header>
        <h2>${Text.count(total, "dead letter")}</h2>
        @if(total > page.letters().size())<span class="quiet">the oldest ${page.letters().size()}; <a href="${Links.topic(page.letters().getFirst().message().topic())}">browse them all</a></span>@endif
        <div class="actions">
          <button class="btn btn-sm btn-primary">Redrive ticked</button>
          <button class="btn btn-sm btn-plain risky" formaction="/group/discard">Discard ticked</button>
          <a class="btn btn-sm btn-plain" href="${Links.to("/group/redrive", "group", page.group(), "before", page.end(), "count", total)}">Redrive all</a>
          <a class="btn btn-sm btn-plain risky" href="${Links.to("/group/discard", "group", page.group(), "before", page.end(), "count", total)}">Discard all</a>
        </div>
      </header>
      <div class="table-responsive"><table class="table messages">
        <thead><tr><th>Id</th><th>From</th><th class="num">Attempts</th><th>Key</th><th class="rest">Exception and message</th></tr></thead>
        <tbody>
        @for(DeadLetterPages.Letter letter : page.letters())
          <tr>
            <td><label><input class="form-check-input me-2" type="checkbox" name="id" value="${letter.message().offset()}">${letter.message().offset()}</label></td>
            <td><a href="${letter.originUrl()}">${letter.origin()}</a></td>
            <td class="num">${letter.attempts()}</td>
            <td class="mono key">${letter.message().key()}</td>
            <td class="rest"><details><summary class="mono">${Text.line(letter.error())}</summary><pre class="body" tabindex="0">${letter.error()}</pre>@template.excerpt(letter.message())</details></td>
          </tr>
        @endfor
        </tbody>
      </table></div>
    </form>
  @endif
`)
