@param Visit visit
@param MessagePages.Browse page
!{boolean live = visit.text("from").equals("live");}
@template.topic(visit = visit, topic = page.topic(), tab = live ? "tail" : "messages", content = @`
  <form class="filters" action="/topic">
    <input type="hidden" name="topic" value="${page.topic().name()}">
    @if(live)
      <input type="hidden" name="from" value="live">
    @else
      <label>Start from
        <select class="form-select" name="from">
          @for(String from : java.util.List.of("newest", "oldest", "offset", "time"))<option value="${from}" selected="${from.equals(visit.text("from"))}">${from}</option>@endfor
        </select>
      </label>
      <label class="for-offset">Offset <input class="form-control" type="number" min="0" name="offset" value="${visit.text("offset")}"></label>
      <label class="for-time">Time, in UTC <input class="form-control" type="datetime-local" step="1" name="time" value="${visit.text("time")}"></label>
    @endif
    <label>Queue <input class="form-control" type="number" min="0" max="${page.topic().queues() - 1}" name="queue" placeholder="all" value="${visit.text("queue")}"></label>
    <label class="wide">Key or body contains <input class="form-control" name="filter" value="${visit.raw("filter")}"></label>
    <button class="btn btn-plain">Show</button>
  </form>
  @if(live)
    @template.live(url = visit.with("seen", page.version()), every = "1s", content = @`@template.messageList(page, true)`)
  @else
    @template.messageList(page, false)
  @endif
`)
