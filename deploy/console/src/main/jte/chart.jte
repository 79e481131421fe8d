@param Chart<?> chart
<section class="panel plot" data-chart="${chart.json()}">
  <h2>${chart.title}</h2>
  @if(chart.isEmpty())
    <p class="waiting"><span class="spinner-border spinner-border-sm"></span> Collecting the first samples</p>
  @else
    <div class="canvas" id="chart-${chart.id}" hx-preserve="true" role="img" aria-label="${chart.title}"></div>
  @endif
</section>
