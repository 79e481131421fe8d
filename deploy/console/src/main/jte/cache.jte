@param Visit visit
@param java.util.List<ClusterPages.ShardLog> page
@template.layout(visit = visit, section = "Page cache", title = "Page cache", content = @`
  <p class="intro">Each shard's log, from its oldest bytes to its newest. A group in the hot or locked part reads from the master's memory. One that falls into the cold part is sent to a slave. The regions' widths are not to scale.</p>
  @template.live(url = "/cache", content = @`
    @if(page.isEmpty())
      <div class="panel">@template.empty("No shards yet", "A shard exists once a broker has registered with its name.")</div>
    @endif
    @for(ClusterPages.ShardLog log : page)
      <section class="panel" aria-label="Shard ${log.shard().name()}">
        <header><h2>Shard ${log.shard().name()}</h2>@if(log.bar() != null)<span class="quiet">on its master, ${log.shard().master()}</span>@endif</header>
        @if(log.bar() == null)
          @template.empty(title = log.shard().master() == null ? "It has no master" : "Its master does not answer", detail = log.shard().master() == null ? Text.sentence(String.valueOf(log.shard().noMasterReason())) : "The overview says why.")
        @else
          <div class="lane">
            <div class="who quiet">oldest to newest</div>
            <svg class="bar" aria-hidden="true">
              @for(LogBar.Region region : log.bar().regions())
                <rect class="${region.name()}" x="${LogBar.percent(region.left())}" width="${LogBar.percent(region.width())}" height="100%"></rect>
              @endfor
            </svg>
            <ul class="regions">
              @for(LogBar.Region region : log.bar().regions())<li class="${region.name()}">${region.name()} <b>${Text.bytes(region.bytes())}</b></li>@endfor
            </ul>
          </div>
          @for(ClusterPages.Place place : log.groups())
            <div class="lane place">
              <div class="who name"><a href="${Links.group(place.group().lag().group())}">${Text.line(place.group().lag().group())}</a></div>
              <svg class="track ${place.spot().region()}" aria-hidden="true">
                <line class="rail" x1="0" x2="100%" y1="50%" y2="50%"></line>
                <line x1="${LogBar.percent(place.spot().left())}" x2="100%" y1="50%" y2="50%"></line>
                <circle cx="${LogBar.percent(place.spot().left())}" cy="50%" r="6"></circle>
              </svg>
              <p class="note">${place.group().lag().lagMessages() == 0 ? "Up to date" : Text.count(place.group().lag().lagMessages(), "message") + " and " + Text.bytes(place.group().lagBytes()) + " behind, in the " + place.spot().region() + " part"} · served by ${place.servedBy()}</p>
            </div>
          @else
            <p class="foot">No group reads this shard. A new one may take a minute to appear.</p>
          @endfor
        @endif
      </section>
    @endfor
  `)
`)
