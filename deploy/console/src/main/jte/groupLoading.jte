@param Visit visit
@param String page
@template.groupFrame(visit = visit, group = page, tab = "lag", content = @`@template.live(url = visit.with(), every = "100ms", content = @`
  <p class="panel waiting" role="status"><span class="spinner-border spinner-border-sm"></span> Asking the shards about each of its queues</p>
`)`)
