<?xml version='1.0' encoding='UTF-8'?>
<tileset version="1.10" name="town" tilewidth="16" tileheight="16" tilecount="112" columns="16">
 <image source="town.png" width="256" height="112" />
 <tile id="19">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="21">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="22">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="23">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="25">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="26">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="27">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="28">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="29">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="30">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="31">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="59">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="60">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="64">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="65">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="66">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="67">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="68">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="69">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="70">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="71">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="72">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="73">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="74">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="80">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="81">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="82">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="83">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="84">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="85">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="86">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="87">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="88">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="96">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="98">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="99">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="100">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="102">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="103">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <tile id="104">
  <properties>
   <property name="collides" type="bool" value="true" />
  </properties>
 </tile>
 <wangsets>
  <wangset name="Ground" type="corner" tile="-1">
   <wangcolor name="Grass" color="#7dbb5b" tile="-1" probability="1" />
   <wangcolor name="Road" color="#dcbe88" tile="-1" probability="1" />
   <wangcolor name="Water" color="#5aa9dc" tile="-1" probability="1" />
   <wangtile tileid="0" wangid="0,1,0,1,0,1,0,1" />
   <wangtile tileid="1" wangid="0,1,0,1,0,1,0,2" />
   <wangtile tileid="2" wangid="0,2,0,1,0,1,0,1" />
   <wangtile tileid="3" wangid="0,2,0,1,0,1,0,2" />
   <wangtile tileid="4" wangid="0,1,0,1,0,2,0,1" />
   <wangtile tileid="5" wangid="0,1,0,1,0,2,0,2" />
   <wangtile tileid="6" wangid="0,2,0,1,0,2,0,1" />
   <wangtile tileid="7" wangid="0,2,0,1,0,2,0,2" />
   <wangtile tileid="8" wangid="0,1,0,2,0,1,0,1" />
   <wangtile tileid="9" wangid="0,1,0,2,0,1,0,2" />
   <wangtile tileid="10" wangid="0,2,0,2,0,1,0,1" />
   <wangtile tileid="11" wangid="0,2,0,2,0,1,0,2" />
   <wangtile tileid="12" wangid="0,1,0,2,0,2,0,1" />
   <wangtile tileid="13" wangid="0,1,0,2,0,2,0,2" />
   <wangtile tileid="14" wangid="0,2,0,2,0,2,0,1" />
   <wangtile tileid="15" wangid="0,2,0,2,0,2,0,2" />
   <wangtile tileid="16" wangid="0,1,0,1,0,1,0,1" />
   <wangtile tileid="17" wangid="0,1,0,1,0,1,0,3" />
   <wangtile tileid="18" wangid="0,3,0,1,0,1,0,1" />
   <wangtile tileid="19" wangid="0,3,0,1,0,1,0,3" />
   <wangtile tileid="20" wangid="0,1,0,1,0,3,0,1" />
   <wangtile tileid="21" wangid="0,1,0,1,0,3,0,3" />
   <wangtile tileid="22" wangid="0,3,0,1,0,3,0,1" />
   <wangtile tileid="23" wangid="0,3,0,1,0,3,0,3" />
   <wangtile tileid="24" wangid="0,1,0,3,0,1,0,1" />
   <wangtile tileid="25" wangid="0,1,0,3,0,1,0,3" />
   <wangtile tileid="26" wangid="0,3,0,3,0,1,0,1" />
   <wangtile tileid="27" wangid="0,3,0,3,0,1,0,3" />
   <wangtile tileid="28" wangid="0,1,0,3,0,3,0,1" />
   <wangtile tileid="29" wangid="0,1,0,3,0,3,0,3" />
   <wangtile tileid="30" wangid="0,3,0,3,0,3,0,1" />
   <wangtile tileid="31" wangid="0,3,0,3,0,3,0,3" />
   <wangtile tileid="32" wangid="0,1,0,1,0,1,0,1" />
   <wangtile tileid="33" wangid="0,1,0,1,0,1,0,1" />
   <wangtile tileid="34" wangid="0,1,0,1,0,1,0,1" />
   <wangtile tileid="35" wangid="0,1,0,1,0,1,0,1" />
  </wangset>
 </wangsets>
</tileset>
