@import io.keelmq.client.BrokerDescription
@import io.keelmq.client.ClusterStatus
@import io.keelmq.client.ShardInfo
@param Visit visit
@param ClusterPages.Overview page
!{Snapshot cluster = page.cluster(); Traffic now = page.now(); var troubles = cluster.troubles(); var behind = cluster.mostBehind(5);}
@template.layout(visit = visit, section = "Overview", title = "Overview", content = @`@template.live(url = "/", content = @`
  @if(!troubles.isEmpty())
    <section aria-label="Trouble">@for(Finding trouble : troubles)@template.finding(trouble)@endfor</section>
  @endif
  <dl class="figures">
    @template.figure(label = "Cluster", value = cluster.status().shards().isEmpty() ? "Empty" : troubles.isEmpty() ? "Healthy" : Text.count(troubles.size(), "problem"))
    @template.figure(label = "Messages in", value = now == null ? "–" : Text.rate(now.messagesIn()) + "/s")
    @template.figure(label = "Bytes in", value = now == null ? "–" : Text.bytes(now.bytesIn()) + "/s")
    @template.figure(label = "Bytes out", value = now == null ? "–" : Text.bytes(now.hotBytesOut() + now.coldBytesOut()) + "/s")
    @template.figure(label = "Send p99", value = now == null ? "–" : Text.millis(now.p99Millis()))
    @template.figure(label = "Lag", value = now == null ? "–" : Text.number(now.lag()))
  </dl>
  <div class="charts">@for(var chart : page.charts())@template.chart(chart)@endfor</div>
  @if(!behind.isEmpty())
    <section class="panel">
      <h2>Groups that are behind</h2>
      <div class="table-responsive"><table class="table">
        <thead><tr><th>Group</th><th class="num">Lag</th><th class="num">Waiting for</th><th></th></tr></thead>
        <tbody>
        @for(var group : behind)
          <tr>
            <td class="name"><a href="${Links.group(group.getKey())}">${Text.line(group.getKey())}</a></td>
            <td class="num">${Text.number(group.getValue().lag())}</td>
            <td class="num">${Text.duration(group.getValue().age())}</td>
            <td class="num"><a href="${Links.group(group.getKey())}">Why?</a></td>
          </tr>
        @endfor
        </tbody>
      </table></div>
    </section>
  @endif
  @if(cluster.status().shards().isEmpty())
    <div class="panel">@template.empty("No shards yet", "A shard exists once a broker has registered with its name.")</div>
  @endif
  @for(ClusterStatus.Shard shard : cluster.status().shards())
    !{ShardInfo holdings = cluster.holdingsOf(shard);}
    <section class="panel" aria-label="Shard ${shard.name()}">
      <header>
        <h2>Shard ${shard.name()}</h2>
        <span class="quiet">epoch ${shard.epoch()} · ${shard.inSync().size()} of ${shard.brokers().size()} in sync${holdings == null ? "" : " · " + Text.count(holdings.queues(), "queue")}</span>
        @if(holdings != null && holdings.state() != ShardInfo.State.OPEN)<span class="pill">${Text.word(holdings.state())}: takes no new queues</span>@endif
        <div class="actions">
          @if(shard.master() != null && Snapshot.hasSlave(shard))
            <a class="btn btn-sm btn-plain" href="${Links.to("/shard/handover", "shard", shard.name())}">Hand over</a>
          @endif
          @if(holdings != null)
            @if(holdings.state() != ShardInfo.State.CORDONED)<a class="btn btn-sm btn-plain" href="${Links.to("/shard/cordon", "shard", shard.name())}">Cordon</a>@endif
            @if(holdings.state() != ShardInfo.State.OPEN)
              <a class="btn btn-sm btn-plain" href="${Links.to("/shard/uncordon", "shard", shard.name())}">Uncordon</a>
              <a class="btn btn-sm btn-plain risky" href="${Links.to("/shard/remove", "shard", shard.name())}">Remove</a>
            @endif
          @endif
        </div>
      </header>
      <div class="table-responsive"><table class="table even">
        <thead><tr><th>Broker</th><th>Role</th><th>State</th><th>Address</th><th class="num">Log</th><th class="num">Behind by</th><th class="num" title="How much more it may use before it refuses sends">Disk room</th></tr></thead>
        <tbody>
        @for(ClusterStatus.Broker broker : shard.brokers())
          !{BrokerDescription answer = cluster.of(shard, broker.name());}
          <tr>
            <td class="name">${broker.name()}</td>
            <td><span class="pill ${broker.role() == ClusterStatus.Role.MASTER ? "pill-accent" : ""}">${Text.word(broker.role())}</span></td>
            <td>
              @if(!broker.online())<span class="state state-danger">offline</span>
              @elseif(broker.inSync())<span class="state state-success">in sync</span>
              @elseif(broker.role() == ClusterStatus.Role.READ_ONLY)<span class="state state-success">online</span>
              @else<span class="state state-warning">not in sync</span>@endif
            </td>
            <td class="mono">${Text.line(broker.address())}</td>
            <td class="num">${Text.bytes(broker.logEnd() - broker.logStart())}</td>
            <td class="num">${Text.bytes(broker.lagBytes())}</td>
            <td class="num">${answer == null ? "–" : Text.bytes(answer.stats().diskHeadroomBytes())}</td>
          </tr>
        @endfor
        </tbody>
      </table></div>
    </section>
  @endfor
  <p class="note">Cluster ${cluster.status().clusterId()} · nameserver ${cluster.status().activeNameserver()} · as of ${Text.time(cluster.time())} UTC</p>
`)`)
