@param Excerpt message
<dl class="facts">
  @if(message.key() != null)<dt>Key</dt><dd class="mono">${message.key()}</dd>@endif
  @if(message.tag() != null)<dt>Tag</dt><dd class="mono">${message.tag()}</dd>@endif
  @for(Excerpt.Header header : message.headers())<dt class="mono">${header.name()}</dt><dd class="mono">${header.value()}</dd>@endfor
  @if(message.headersLeftOut() > 0)<dt>Not shown</dt><dd>${Text.count(message.headersLeftOut(), "header")}</dd>@endif
</dl>
@if(message.size() > 0)
@template.body(message)
@endif
<p class="note">
  @if(message.hasBody())
    <span class="pill">${message.body().kind() == Body.Kind.JSON ? "JSON" : Text.word(message.body().kind())}</span>
    ${Text.bytes(message.size())}${message.body().cut() ? ", of which this is the start" : ""} ·
    <a href="${Links.to("/topic/message/body", "topic", message.topic(), "queue", message.queue(), "offset", message.offset())}" download>Download</a>
  @else
    It has no body. In a compacted topic that deletes its key.
  @endif
</p>
