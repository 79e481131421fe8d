@import io.keelmq.client.TransactionInfo
@import java.time.Duration
@import java.time.Instant
@param Visit visit
@param TransactionPages.Listing page
@template.layout(visit = visit, section = "Transactions", title = "Transactions", content = @`@template.live(url = visit.with(), every = "5s", content = @`
  <div class="panel">
    @if(page.transactions().isEmpty())
      @template.empty("No open transactions", "While one is open, readers of its queues wait at its first message.")
    @else
      <div class="table-responsive"><table class="table">
        <thead><tr><th>Id</th><th>State</th><th>User</th><th>Shards</th><th class="num">Open for</th><th></th></tr></thead>
        <tbody>
        @for(TransactionInfo transaction : page.transactions())
          !{boolean inDoubt = transaction.state() == TransactionInfo.State.IN_DOUBT;}
          <tr>
            <td class="name">${Text.line(transaction.id())}</td>
            <td><span class="state ${inDoubt ? "state-danger" : "state-warning"}">${Text.word(transaction.state())}</span></td>
            <td>${Text.line(transaction.user())}</td>
            <td>${Text.some(transaction.shards(), 4)}</td>
            <td class="num" title="since ${Text.time(transaction.started())} UTC">${Text.duration(Duration.between(transaction.started(), Instant.now()).abs())}</td>
            <td class="num">
              @if(inDoubt)<a class="btn btn-sm btn-plain" href="${Links.to("/transaction/commit", "id", transaction.id(), "started", transaction.started().toEpochMilli())}">Commit</a>@endif
              @if(inDoubt || transaction.state() == TransactionInfo.State.OPEN)<a class="btn btn-sm btn-plain risky" href="${Links.to("/transaction/abort", "id", transaction.id(), "started", transaction.started().toEpochMilli())}">Abort</a>@endif
            </td>
          </tr>
        @endfor
        </tbody>
      </table></div>
      @template.paging(visit, page.paging())
    @endif
  </div>
`)`)
