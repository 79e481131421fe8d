@param Visit visit
@param GroupPages.Listing page
@template.layout(visit = visit, section = "Groups", title = "Groups", content = @`
  @template.search(visit, "Search groups")
  @template.live(url = visit.with(), every = "5s", content = @`
    <div class="panel">
      @if(page.rows().isEmpty())
        @template.empty(visit.has("search") ? "No group matches" : "No groups yet", "A group exists once a consumer has joined it.")
      @else
        <div class="table-responsive"><table class="table">
          <thead><tr><th>Name</th><th>Members</th><th>Topics</th><th class="num">Lag</th><th class="num">Waiting for</th><th class="num">Dead letters</th></tr></thead>
          <tbody>
          @for(GroupPages.Row row : page.rows())
            <tr>
              <td class="name"><a href="${Links.group(row.group().name())}">${Text.line(row.group().name())}</a>@if(row.group().kafka()) <span class="pill">Kafka</span>@endif</td>
              <td><span class="state ${row.group().members() == 0 ? "" : "state-success"}">${row.group().members() == 0 ? "none" : Text.number(row.group().members())}</span></td>
              <td class="wraps">${Text.some(GroupPages.subscriptions(row.group()), 3)}</td>
              <td class="num">${row.total() == null ? "–" : Text.number(row.total().lag())}</td>
              <td class="num">${row.total() == null || row.total().lag() == 0 ? "–" : Text.duration(row.total().age())}</td>
              <td class="num">${row.total() == null ? "–" : Text.number(row.total().deadLetters())}</td>
            </tr>
          @endfor
          </tbody>
        </table></div>
        @template.paging(visit, page.paging())
      @endif
    </div>
    <p class="note">The masters measure these at least once a minute, each for the 100 groups that lag most. A group's own page is exact.</p>
  `)
`)
