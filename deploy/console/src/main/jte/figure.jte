@param String label
@param String value
<div class="figure-tile"><dt>${label}</dt><dd>${value}</dd></div>
