@param Excerpt message
<pre class="body" tabindex="0">@for(Body.Piece piece : message.body().pieces())@if(piece.style().isEmpty())${piece.text()}@else<span class="${piece.style()}">${piece.text()}</span>@endif@endfor</pre>
