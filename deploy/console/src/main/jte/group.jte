@import io.keelmq.client.GroupStatus
@param Visit visit
@param GroupPages.Details page
!{GroupStatus status = page.status(); GroupWatch.Reading reading = page.reading(); GroupWatch.Rates rates = reading.rates(); String name = status.group().name();}
!{var lagByMember = page.lagByMember(); long worst = reading.queues().stream().mapToLong(GroupStatus.Queue::lagMessages).max().orElse(0);}
@template.groupFrame(visit = visit, group = name, tab = "lag", content = @`@template.live(url = visit.with(), every = reading.queues().size() > 1000 ? "10s" : "2s", content = @`
  <dl class="figures">
    @template.figure(label = "Lag", value = Text.number(reading.lag()) + (status.unavailable().isEmpty() ? "" : " or more"))
    @template.figure(label = "Waiting for", value = reading.lag() == 0 ? "–" : Text.duration(reading.age()))
    @template.figure(label = "Arriving", value = rates == null ? "–" : Text.rate(rates.arriving()) + "/s")
    @template.figure(label = "Handled", value = rates == null ? "–" : Text.rate(rates.handled()) + "/s")
    @template.figure(label = "Members", value = Text.number(status.members().size()))
    @template.figure(label = "Dead letters", value = Text.number(status.deadLetters()))
  </dl>
  <section id="why">
    <h2>${page.causes().getFirst().finding().level() == Finding.Level.SUCCESS ? "Is this group behind?" : "Why is this group behind?"}</h2>
    @for(GroupPages.Cause cause : page.causes())
      !{GroupStatus.Queue queue = cause.finding().queue();}
      @template.finding(finding = cause.finding(), more = @`
        @if(queue != null)
          <div class="evidence">
            <div>
              <h4>Member</h4>
              <p class="mono">${Diagnosis.owner(status, queue)}</p>
              @if(queue.stuck() != null)
                <h4>${queue.stuck().attempts() > 0 ? "Exception" : "Reason"}</h4>
                <pre class="body" tabindex="0">${Text.block(queue.stuck().error(), 4000)}</pre>
              @endif
              <div class="actions">
                @if(GroupPages.skipUrl(name, queue) != null)<a class="btn btn-sm btn-danger" href="${GroupPages.skipUrl(name, queue)}">Skip this message</a>@endif
                <a class="btn btn-sm btn-plain" href="${Links.message(queue.topic(), queue.queue(), GroupPages.nextOffset(queue))}">Open the message</a>
              </div>
            </div>
            <div>
              <h4>Message</h4>
              @if(cause.message() != null)@template.excerpt(cause.message())@else<p>${cause.whyNoMessage()}</p>@endif
            </div>
          </div>
        @endif
      `)
    @endfor
  </section>
  <div class="charts">
    @template.chart(page.lag())
    <section class="panel" id="members">
      <h2>Members</h2>
      @if(status.members().isEmpty())
        @template.empty("No members", "No consumer of this group is running.")
      @else
        <div class="table-responsive short" tabindex="0"><table class="table">
          <thead><tr><th>Member</th><th class="num">Queues</th><th class="num">Lag</th></tr></thead>
          <tbody>
          @for(GroupStatus.Member member : status.members())
            <tr>
              <td class="name" title="${Text.line(member.id())}">${Text.line(member.label().isBlank() ? member.id() : member.label())}</td>
              <td class="num">${Text.number(member.queues())}</td>
              <td class="num">${Text.number(lagByMember.getOrDefault(member.id(), 0L))}</td>
            </tr>
          @endfor
          </tbody>
        </table></div>
        @if(!page.servedBy().isEmpty())<p class="foot">Served by ${Text.some(page.servedBy(), 6)}</p>@endif
      @endif
    </section>
  </div>
  <section class="panel" id="queues">
    <header>
      <h2>Queues</h2>
      <span class="quiet">of ${Text.some(GroupPages.subscriptions(status.group()), 5)}${status.group().tags().isEmpty() ? "" : ", tagged " + Text.some(status.group().tags(), 5)}, the worst first</span>
      @if(status.group().kafka())<span class="pill">Kafka</span>@endif
    </header>
    @if(reading.queues().isEmpty())
      @template.empty("No queues", "Its topics do not exist, or their shards are unavailable.")
    @else
      <div class="table-responsive"><table class="table">
        <thead><tr><th>Queue</th><th class="minor">Member</th><th class="num minor">Offset</th><th class="num minor">End</th><th class="num">Lag</th><th class="share minor"></th><th class="num">Waiting for</th><th></th></tr></thead>
        <tbody>
        @for(GroupStatus.Queue queue : page.paging().cut(reading.queues()))
          <tr>
            <td class="name"><a href="${Links.to("/topic", "topic", queue.topic(), "queue", queue.queue(), "from", "offset", "offset", queue.offset())}">${queue.topic()}/${queue.queue()}</a></td>
            <td class="key minor">${Diagnosis.owner(status, queue)}</td>
            <td class="num minor">${Text.number(queue.offset())}</td>
            <td class="num minor">${Text.number(queue.endOffset())}</td>
            <td class="num">${Text.number(queue.lagMessages())}</td>
            <td class="share minor"><svg aria-hidden="true"><rect class="${queue.stuck() == null ? null : "stuck"}" rx="3" height="100%" width="${LogBar.percent(100.0 * queue.lagMessages() / Math.max(1, worst))}"></rect></svg></td>
            <td class="num">${queue.lagMessages() == 0 ? "–" : Text.duration(queue.lagTime())}</td>
            <td>
              @if(queue.stuck() != null)<span class="state state-danger" title="${Text.line(queue.stuck().error())}">stuck</span>@endif
              @if(GroupPages.skipUrl(name, queue) != null)<a class="ms-2" href="${GroupPages.skipUrl(name, queue)}">Skip</a>@endif
              @if(queue.coldOnMaster())<span class="state state-warning">cold on the master</span>@endif
            </td>
          </tr>
        @endfor
        </tbody>
      </table></div>
      @template.paging(visit, page.paging())
    @endif
  </section>
  <p class="note">As of ${Text.time(reading.time())} UTC</p>
`)`)
